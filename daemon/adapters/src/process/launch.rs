//! Starts a supervisor on a plan, gathers the output, and decides how the process ended.

use std::io::{self, Read};
use std::thread;
use std::time::{Duration, Instant};

use app::ports::{OutputSink, Stop};
use domain::output::{Capture, Disguise, EndlessTrickle, Trickle};
use proto::limits::{PARSED_BYTES, STREAMED_BYTES};
use proto::{Run, RunResult};

use crate::sandbox::{Ending, Plan, Supervisor};

/// How soon a cancellation or a time-out is noticed.
const POLL: Duration = Duration::from_millis(20);

pub struct Watch<'a> {
    pub stop: &'a Stop,
    /// When the run began, which is earlier than now for a later batch.
    pub since: Instant,
    pub timeout_seconds: u64,
    pub disguise: &'a Disguise,
    /// For standard output, and for standard error.
    pub sinks: [Option<&'a dyn OutputSink>; 2],
}

/// Returns once every process has ended, with both streams whole unless they were too long to parse.
pub fn launch(plan: &Plan, watch: &Watch) -> io::Result<(Run, Option<[String; 2]>)> {
    let started = Instant::now();
    let (run, [stdout, stderr]) = supervise(plan, watch, gather)?;
    let streams = stdout
        .whole
        .zip(stderr.whole)
        .map(|(out, err)| [out, err].map(|bytes| String::from_utf8_lossy(&bytes).into_owned()));
    let [stdout, stderr] = [stdout.ends, stderr.ends].map(|ends| ends.finish(watch.disguise));
    let run = Run {
        duration_ms: (started.elapsed().as_millis() as u64).max(1),
        truncated: stdout.truncated || stderr.truncated,
        stdout: stdout.text,
        stderr: stderr.text,
        isolation: plan.isolation,
        cause: run.cause.map(|cause| watch.disguise.apply(&cause)),
        ..run
    };
    Ok((run, streams))
}

/// Keeps none of the output, and gives all of it to the sinks.
pub fn launch_streaming(plan: &Plan, watch: &Watch) -> io::Result<Run> {
    Ok(supervise(plan, watch, relay)?.0)
}

fn supervise<T: Default + Send>(
    plan: &Plan,
    watch: &Watch,
    read: fn(&mut dyn Read, &Disguise, Option<&dyn OutputSink>) -> T,
) -> io::Result<(Run, [T; 2])> {
    let (mut supervisor, stdout, stderr) = Supervisor::start()?;
    let (run, streams) = thread::scope(|scope| {
        let readers = [
            scope.spawn(|| stdout.map(|mut stream| read(&mut stream, watch.disguise, watch.sinks[0]))),
            scope.spawn(|| stderr.map(|mut stream| read(&mut stream, watch.disguise, watch.sinks[1]))),
        ];
        let run = supervisor.send(plan).and_then(|()| await_ending(&mut supervisor, plan, watch));
        supervisor.end();
        (run, readers.map(|reader| reader.join().ok().flatten().unwrap_or_default()))
    });
    supervisor.wait()?;
    Ok((run?, streams))
}

fn await_ending(supervisor: &mut Supervisor, plan: &Plan, watch: &Watch) -> io::Result<Run> {
    loop {
        if let Some(ending) = supervisor.ending(plan, POLL)? {
            return Ok(conclude(plan, ending));
        }
        if let Some((result, cause)) = watch.stop.reason() {
            return Ok(Run::without_output(result, cause));
        }
        if watch.since.elapsed().as_secs() >= watch.timeout_seconds {
            return Ok(Run::without_output(
                RunResult::Timeout,
                format!("it ran for longer than {} s", watch.timeout_seconds),
            ));
        }
    }
}

fn conclude(plan: &Plan, ending: Ending) -> Run {
    let exited = |result, code| Run { exit_code: Some(code), cause: None, ..Run::without_output(result, "") };
    match ending {
        Ending::Exited(0) => exited(RunResult::Pass, 0),
        // By convention a shell or a wrapper says so when it cannot find or start the real program.
        Ending::Exited(code @ (126 | 127)) => Run {
            exit_code: Some(code),
            ..Run::without_output(RunResult::Error, "a program that it needs could not be run")
        },
        Ending::Exited(code) => exited(RunResult::Fail, code),
        Ending::Crashed(signal) => {
            Run::without_output(RunResult::Fail, format!("it crashed with signal {signal}"))
        }
        Ending::Unprepared { step, code } => {
            let argv = plan.steps.get(step).map(|argv| argv.join(" ")).unwrap_or_default();
            let cause = format!("its `before` step `{}` failed", proto::text::shorten(&argv, 200));
            Run { exit_code: code, did_not_load: true, ..Run::without_output(RunResult::Error, cause) }
        }
        Ending::CouldNotRun(cause) => Run::without_output(RunResult::Error, cause),
    }
}

#[derive(Default)]
struct Gathered {
    ends: Capture,
    whole: Option<Vec<u8>>,
}

fn gather(stream: &mut dyn Read, disguise: &Disguise, sink: Option<&dyn OutputSink>) -> Gathered {
    let mut gathered = Gathered { ends: Capture::default(), whole: Some(Vec::new()) };
    let (mut buffer, mut trickle, mut total) = (vec![0; 64 * 1024], Trickle::default(), 0);
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        let bytes = &buffer[..length];
        total += length;
        gathered.ends.push(bytes);
        gathered.whole.take_if(|_| total > PARSED_BYTES);
        gathered.whole.iter_mut().for_each(|whole| whole.extend(bytes));
        // A little beyond what the sink takes, so that it knows that there was more.
        if let Some(sink) = sink.filter(|_| total <= 2 * STREAMED_BYTES) {
            sink.write(trickle.push(bytes, disguise));
        }
    }
    // What is held back of a stream that was cut may be half a secret.
    if let Some(sink) = sink.filter(|_| total <= 2 * STREAMED_BYTES) {
        sink.write(trickle.finish(disguise));
    }
    gathered
}

fn relay(stream: &mut dyn Read, disguise: &Disguise, sink: Option<&dyn OutputSink>) {
    let (mut buffer, mut trickle) = (vec![0; 64 * 1024], EndlessTrickle::default());
    let write = |text| sink.map_or((), |sink| sink.write(text));
    while let Ok(length @ 1..) = stream.read(&mut buffer) {
        write(trickle.push(&buffer[..length], disguise));
    }
    write(trickle.finish(disguise));
}
