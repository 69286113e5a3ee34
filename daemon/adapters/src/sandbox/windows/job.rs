//! The daemon's hold on a supervisor: a job object, which no descendant can leave. The daemon has the
//! only handle to it, so the system ends them all even when the daemon is killed.

use std::io::{self, Write};
use std::os::windows::io::AsRawHandle;
use std::os::windows::process::CommandExt;
use std::process::{Child, ChildStderr, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, ptr, thread};

use proto::ResourceLimits;
use win32job::{ExtendedLimitInfo, Job};
use windows_sys::Win32::System::JobObjects::{
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JOBOBJECTINFOCLASS,
    JobObjectBasicAccountingInformation, JobObjectExtendedLimitInformation, QueryInformationJobObject,
    TerminateJobObject,
};
use windows_sys::Win32::System::Threading::CREATE_NO_WINDOW;

use super::supervisor::report_file;
use crate::sandbox::{Ending, Plan, SUPERVISE};

/// How long ended processes get to let go of their files.
const GRACE: Duration = Duration::from_secs(5);

pub struct Supervisor {
    process: Child,
    job: Job,
}

impl Supervisor {
    /// With the command's output. It does nothing until it is sent a plan.
    pub fn start() -> io::Result<(Self, Option<ChildStdout>, Option<ChildStderr>)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
        let mut process = Command::new(std::env::current_exe()?)
            .arg(SUPERVISE)
            .env_clear()
            .envs(crate::system_variables())
            // A console of its own, so that a Ctrl-C which a test sends does not stop the daemon.
            .creation_flags(CREATE_NO_WINDOW)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        job.assign_process(process.as_raw_handle() as isize)?;
        let (stdout, stderr) = (process.stdout.take(), process.stderr.take());
        Ok((Self { process, job }, stdout, stderr))
    }

    pub fn send(&mut self, plan: &Plan) -> io::Result<()> {
        // The last batch has left its own.
        crate::remove(&report_file(plan))?;
        self.process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&serde_json::to_vec(plan)?)
    }

    /// Absent if the command still runs after `patience`.
    pub fn ending(&mut self, plan: &Plan, patience: Duration) -> io::Result<Option<Ending>> {
        thread::sleep(patience);
        if self.process.try_wait()?.is_none() {
            return Ok(self.excess(&plan.limits).map(Ending::CouldNotRun));
        }
        let report = fs::read(report_file(plan)).unwrap_or_default();
        let silent = |_| Ending::CouldNotRun("the process that started it was ended".into());
        Ok(Some(serde_json::from_slice(&report).unwrap_or_else(silent)))
    }

    /// Orders the end of every process, and so of the output.
    #[allow(unsafe_code)]
    pub fn end(&self) {
        // SAFETY: the handle is open for as long as `self.job` lives.
        unsafe { TerminateJobObject(self.job.handle() as _, 1) };
    }

    pub fn wait(mut self) -> io::Result<()> {
        let started = Instant::now();
        while self.processes() > 0 && started.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(5));
        }
        self.process.wait().map(drop)
    }

    /// Which limit they have passed, if any. The job could enforce both, but only by failing a call
    /// inside the command, which would then look like a failing test.
    fn excess(&self, limits: &ResourceLimits) -> Option<String> {
        if let Some(most) = limits.processes.filter(|most| self.processes() > *most) {
            return Some(format!("it had more than {most} processes, the limit `sandbox.processes`"));
        }
        let most = limits.memory_mib.filter(|most| self.peak_mib() > *most)?;
        Some(format!("it used more than {most} MiB of memory, the limit `sandbox.memoryMib`"))
    }

    fn processes(&self) -> u64 {
        let counts: JOBOBJECT_BASIC_ACCOUNTING_INFORMATION = self.query(JobObjectBasicAccountingInformation);
        counts.ActiveProcesses.into()
    }

    /// Of committed memory.
    fn peak_mib(&self) -> u64 {
        let usage: JOBOBJECT_EXTENDED_LIMIT_INFORMATION = self.query(JobObjectExtendedLimitInformation);
        usage.PeakJobMemoryUsed as u64 >> 20
    }

    /// All zero if the system does not say.
    #[allow(unsafe_code)]
    fn query<T: Default + Copy>(&self, class: JOBOBJECTINFOCLASS) -> T {
        let (mut found, size) = (T::default(), size_of::<T>() as u32);
        let job = self.job.handle() as _;
        // SAFETY: the handle is open, and the structure is ours, of that size, and holds only numbers.
        unsafe { QueryInformationJobObject(job, class, (&raw mut found).cast(), size, ptr::null_mut()) };
        found
    }
}
