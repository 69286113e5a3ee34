//! Gets one usable reply from a chain of models: waiting, retrying and switching as the daemon's cool-downs allow.

use std::rc::Rc;
use std::time::Duration;

use proto::method::{CallFailure, Choice, ChooseModel, ReportCall};
use proto::text::{grouped, shorten, unwrapped};
use proto::{Switch, Usage, Work};

use crate::conversation::{Conversation, Reply, tokens};
use crate::endpoint::Endpoint;
use crate::fault::{Fault, FaultKind, Stop};
use crate::session::{Progress, Session};
use crate::toolbox::Toolbox;
use crate::traces::OpenSpan;
use crate::{api, hosts};

/// Of one model for one reply. The daemon counts too, but another conversation's success resets that.
const ATTEMPTS: usize = 3;
const CAUSE_CHARS: usize = 400;

struct Candidate {
    endpoint: Rc<Endpoint>,
    failures: usize,
    /// It has had its one try with room for a longer reply.
    was_cut: bool,
}

/// `work` is told who answered, and what that used. A host calls the `toolbox` by itself.
pub async fn complete(
    session: &Session,
    chain: &[Rc<Endpoint>],
    conversation: &mut Conversation,
    toolbox: &mut impl Toolbox,
    work: &mut Work,
) -> Result<(Rc<Endpoint>, Reply), Stop> {
    let candidates =
        chain.iter().map(|endpoint| Candidate { endpoint: endpoint.clone(), failures: 0, was_cut: false });
    let mut candidates: Vec<Candidate> = candidates.collect();
    // Those that this request is too large for. They are well, so they do not cool down.
    let mut outgrown = Vec::new();
    loop {
        let (index, switches) = choose(session, &candidates).await?;
        let (is_last, candidate) = (index + 1 == candidates.len(), &mut candidates[index]);
        let (endpoint, id) = (candidate.endpoint.clone(), candidate.endpoint.id());
        let room = endpoint.output_tokens() << u8::from(candidate.was_cut);
        conversation.trim(endpoint.input_tokens());
        let mut fault = match attempt(session, &endpoint, conversation, toolbox, room, work).await? {
            Ok(reply) => {
                session.client.call(ReportCall { endpoint: id, failure: None }).await?;
                let outgrown = outgrown.into_iter().map(|(from, cause)| Switch {
                    from,
                    to: endpoint.name.clone(),
                    cause,
                });
                for switch in outgrown.chain(switches) {
                    work.switches.extend((!work.switches.contains(&switch)).then_some(switch));
                }
                return Ok((endpoint, reply));
            }
            Err(fault) => fault,
        };
        let named = |fault: &Fault| format!("{}: {}", endpoint.name, fault.cause);
        match fault.kind {
            FaultKind::TooLarge(window) => {
                endpoint.shrink_window(window.unwrap_or(conversation.tokens() * 3 / 4).max(1_024));
                if conversation.trim(endpoint.input_tokens().min(conversation.tokens() * 3 / 4)) {
                    continue;
                }
                if is_last || toolbox.can_be_split() {
                    return Err(Stop::TooLarge(named(&fault)));
                }
                outgrown.push((candidates.remove(index).endpoint.name.clone(), fault.cause));
                continue;
            }
            FaultKind::StaleReasoning if conversation.drop_reasoning() => continue,
            FaultKind::OutputLimit if !std::mem::replace(&mut candidate.was_cut, true) => continue,
            // Also where the server refuses to give more room.
            FaultKind::OutputLimit | FaultKind::BadRequest if candidate.was_cut => {
                let limit = if fault.kind == FaultKind::BadRequest { room / 2 } else { room };
                fault.cause = format!("its reply reached the output limit of {} tokens", grouped(limit));
                if is_last {
                    return Err(Stop::TooLong(named(&fault)));
                }
            }
            _ => {}
        }
        candidate.failures += 1;
        let (is_spent, cause) = (candidate.failures == ATTEMPTS, named(&fault));
        report(session, &endpoint, id, fault, is_last).await?;
        if is_spent {
            candidates.remove(index);
        }
        if is_spent && is_last {
            return Err(Stop::Failed(cause));
        }
    }
}

pub async fn report(
    session: &Session,
    endpoint: &Endpoint,
    id: String,
    fault: Fault,
    is_last: bool,
) -> Result<(), Stop> {
    let failure = CallFailure {
        cause: fault.cause,
        cool_down_ms: endpoint.cool_down_ms(),
        retry_after_ms: fault.retry_after.map(|time| u64::try_from(time.as_millis()).unwrap_or(u64::MAX)),
        would_retry: is_last && matches!(fault.kind, FaultKind::Passing | FaultKind::Overload),
        is_overload: fault.kind == FaultKind::Overload,
    };
    session.client.call(ReportCall { endpoint: id, failure: Some(failure) }).await?;
    Ok(())
}

/// The candidate to call, and the switches that lead to it.
async fn choose(session: &Session, candidates: &[Candidate]) -> Result<(usize, Vec<Switch>), Stop> {
    let mut has_waited = false;
    loop {
        let endpoints = candidates.iter().map(|candidate| candidate.endpoint.id()).collect();
        let Choice { chosen, wait_ms, passed } = session.client.call(ChooseModel { endpoints }).await?;
        let passed = candidates.iter().map(|candidate| &candidate.endpoint.name).zip(passed);
        match (chosen, wait_ms.map(Duration::from_millis)) {
            (Some(index), _) => {
                let mut switches = Vec::new();
                for (name, passed) in passed {
                    let switch = Switch {
                        from: name.clone(),
                        to: candidates[index].endpoint.name.clone(),
                        cause: passed.cause,
                    };
                    if passed.is_news {
                        session.tell(Progress::Switched(&switch));
                    }
                    switches.push(switch);
                }
                return Ok((index, switches));
            }
            (None, Some(time)) => {
                // Of those that meet one fault together, the one that called speaks.
                let own = candidates
                    .iter()
                    .zip(passed)
                    .find(|(candidate, _)| candidate.failures > 0 && !has_waited);
                own.iter().for_each(|(_, (model, passed))| {
                    session.tell(Progress::Waiting { model, cause: &passed.cause, time })
                });
                has_waited = true;
                tokio::time::sleep(time).await;
            }
            (None, None) => {
                let causes = candidates.iter().zip(passed).map(|(candidate, (name, passed))| match candidate
                    .failures
                {
                    0 => format!("{name} is cooling down, since {}", passed.cause),
                    _ => format!("{name}: {}", passed.cause),
                });
                return Err(Stop::Failed(causes.collect::<Vec<_>>().join("; ")));
            }
        }
    }
}

async fn attempt(
    session: &Session,
    endpoint: &Endpoint,
    conversation: &Conversation,
    toolbox: &mut impl Toolbox,
    room: u64,
    work: &mut Work,
) -> Result<Result<Reply, Fault>, Stop> {
    let guess = Usage { input_tokens: conversation.tokens(), estimated: true, ..Usage::default() };
    let _hold = session.meter.hold(endpoint.priced(guess))?;
    let (mut usage, span) = (None, OpenSpan::of_model(endpoint, room));
    let answer = match endpoint.config.host {
        Some(host) => {
            hosts::run(session, endpoint, host, conversation, toolbox, &work.title(), &mut usage).await
        }
        None => api::call(session, endpoint, conversation, room, &mut usage).await,
    };
    let counted =
        answer.as_ref().ok().map(|reply| Usage { output_tokens: tokens(&reply.transcript()), ..guess });
    let usage =
        usage.filter(|usage: &Usage| usage.tokens() > 0).or(counted).map(|usage| endpoint.priced(usage));
    span.end_model(usage, answer.as_ref().err().map(|fault| fault.kind));
    if let Some(usage) = usage {
        session.meter.spend(usage);
        work.usage += usage;
    }
    Ok(match answer {
        Ok(mut reply) => {
            work.models.extend((!work.models.contains(&endpoint.speaker())).then(|| endpoint.speaker()));
            let arguments = reply.calls.iter_mut().flat_map(|call| [&mut call.name, &mut call.arguments]);
            arguments.chain([&mut reply.text]).for_each(|text| *text = session.without_keys(text));
            Ok(Reply { author: endpoint.name.clone(), ..reply })
        }
        Err(fault) => {
            let cause = unwrapped(&session.redacted(&fault.cause));
            Err(Fault { cause: shorten(cause.trim_end_matches('.'), CAUSE_CHARS).into_owned(), ..fault })
        }
    })
}
