//! Which models may be called: cool-downs after failures, and a circuit breaker for overload.
//!
//! Times are milliseconds from any fixed moment.

use std::collections::HashMap;

use proto::method::{CallFailure, Choice, Passed};

/// Failures in a row, across all callers, that end the retrying.
const STRIKES: u32 = 3;
const FIRST_PAUSE_MS: u64 = 1_000;
/// A server that asks for a longer one is not waited for.
const LONGEST_PAUSE_MS: u64 = 60_000;
const LONGEST_COOL_DOWN_MS: u64 = 15 * 60_000;
const LONGEST_RETRY_AFTER_MS: u64 = 24 * 60 * 60_000;
/// After an overload one call goes first. The others wait this long for its outcome, asking this often.
const PROBE_MS: (u64, u64) = (20_000, 200);

#[derive(Default)]
pub struct Cooling(HashMap<String, Trouble>);

#[derive(Default)]
struct Trouble {
    cause: String,
    until: u64,
    state: State,
    strikes: u32,
    cool_downs: u32,
}

#[derive(Default, Clone, Copy, PartialEq)]
enum State {
    /// Worth waiting for.
    #[default]
    Paused,
    Cooling {
        is_told: bool,
        needs_probe: bool,
    },
    Probed,
}

impl Cooling {
    pub fn choose(&mut self, endpoints: &[String], now: u64) -> Choice {
        let is_free = |endpoint| self.0.get(endpoint).is_none_or(|trouble| trouble.until <= now);
        let chosen = endpoints.iter().position(is_free);
        let mut choice = Choice { chosen, ..Choice::default() };
        for endpoint in &endpoints[..chosen.unwrap_or(endpoints.len())] {
            let Some(trouble) = self.0.get_mut(endpoint) else { continue };
            let remaining_ms = trouble.until - now;
            let (is_news, wait_ms) = match &mut trouble.state {
                State::Cooling { is_told, .. } => {
                    (chosen.is_some() && !std::mem::replace(is_told, true), None)
                }
                State::Paused => (false, Some(remaining_ms)),
                State::Probed => (false, Some(PROBE_MS.1)),
            };
            choice.wait_ms = choice.wait_ms.into_iter().chain(wait_ms).min().filter(|_| chosen.is_none());
            choice.passed.push(Passed { cause: trouble.cause.clone(), remaining_ms, is_news });
        }
        if let Some(trouble) = chosen.and_then(|index| self.0.get_mut(&endpoints[index]))
            && matches!(trouble.state, State::Cooling { needs_probe: true, .. })
        {
            (trouble.state, trouble.until) = (State::Probed, now + PROBE_MS.0);
        }
        choice
    }

    /// A call that began before the trouble says nothing of the present.
    pub fn succeed(&mut self, endpoint: &str, now: u64) {
        if self.0.get(endpoint).is_some_and(|trouble| trouble.until <= now || trouble.state == State::Probed)
        {
            self.0.remove(endpoint);
        }
    }

    pub fn fail(&mut self, endpoint: &str, failure: CallFailure, now: u64) {
        self.0.retain(|_, trouble| trouble.until + LONGEST_COOL_DOWN_MS > now);
        let trouble = self.0.entry(endpoint.into()).or_default();
        let asked = failure.retry_after_ms.map(|asked| asked.min(LONGEST_RETRY_AFTER_MS));
        let may_pause = failure.would_retry && asked.is_none_or(|asked| asked <= LONGEST_PAUSE_MS);
        // Calls that ran side by side have met one fault, and not several.
        let is_known = match trouble.state {
            State::Paused => may_pause,
            State::Cooling { .. } => true,
            State::Probed => false,
        };
        if is_known && trouble.until > now {
            trouble.until = trouble.until.max(now + asked.unwrap_or(0));
            return;
        }
        trouble.strikes += 1;
        trouble.cause = failure.cause;
        if may_pause && trouble.strikes < STRIKES {
            let pause = asked.unwrap_or(FIRST_PAUSE_MS * u64::from(trouble.strikes));
            (trouble.state, trouble.until) = (State::Paused, now + pause);
            return;
        }
        let first = failure.cool_down_ms.min(LONGEST_RETRY_AFTER_MS);
        let grown = (first << trouble.cool_downs.min(10)).min(LONGEST_COOL_DOWN_MS.max(first));
        trouble.cool_downs += 1;
        trouble.until = now + grown.max(asked.unwrap_or(0));
        trouble.state = State::Cooling { is_told: false, needs_probe: failure.is_overload };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(would_retry: bool, retry_after_ms: Option<u64>) -> CallFailure {
        CallFailure {
            cause: "busy".into(),
            cool_down_ms: 30_000,
            retry_after_ms,
            would_retry,
            is_overload: true,
        }
    }

    fn ask(cooling: &mut Cooling, endpoints: &[&str], now: u64) -> (Option<usize>, Option<u64>) {
        let choice = cooling.choose(&endpoints.iter().map(ToString::to_string).collect::<Vec<_>>(), now);
        (choice.chosen, choice.wait_ms)
    }

    #[test]
    fn the_third_failure_in_a_row_opens_the_circuit_and_one_call_closes_it() {
        let cooling = &mut Cooling::default();
        (0..4).for_each(|_| cooling.fail("a", failure(true, None), 0));
        assert_eq!(ask(cooling, &["a"], 0), (None, Some(1_000)));
        cooling.fail("a", failure(true, Some(5_000)), 1_000);
        assert_eq!(ask(cooling, &["a"], 1_000), (None, Some(5_000)));
        cooling.fail("a", failure(true, None), 6_000);
        cooling.succeed("a", 7_000);
        assert_eq!(ask(cooling, &["a"], 35_999), (None, None));

        assert_eq!([(); 2].map(|()| ask(cooling, &["a"], 36_000)), [(Some(0), None), (None, Some(200))]);
        cooling.succeed("a", 36_100);
        assert_eq!([(); 2].map(|()| ask(cooling, &["a"], 36_200)), [(Some(0), None); 2]);
    }

    #[test]
    fn each_cool_down_is_news_once_and_twice_as_long_as_the_last() {
        let (cooling, chain) = (&mut Cooling::default(), ["a".to_owned(), "b".into()]);
        for (start, length) in [(0, 30_000), (30_000, 60_000)] {
            cooling.fail("a", failure(false, None), start);
            let [first, second] = [(); 2].map(|()| cooling.choose(&chain, start).passed.remove(0));
            assert_eq!((first.is_news, second.is_news, first.remaining_ms), (true, false, length));
        }
    }

    #[test]
    fn a_long_retry_after_is_kept_without_waiting_for_it() {
        let cooling = &mut Cooling::default();
        cooling.fail("a", failure(true, Some(3_600_000)), 0);
        assert_eq!(
            [3_599_999, 3_600_000].map(|now| ask(cooling, &["a"], now)),
            [(None, None), (Some(0), None)]
        );
    }
}
