//! Asks the providers of code intelligence what a change touches.

use std::panic::{AssertUnwindSafe, catch_unwind};

use domain::impact;
use proto::{Code, Impact, Problem, Provider, RepoConfig, Result, Warning, WarningCode};

use crate::Kernel;
use crate::ports::Subject;

pub(crate) struct Analysis {
    /// The one that answered, or `auto` where both did.
    pub provider: Provider,
    pub impact: Option<Impact>,
    pub warnings: Vec<Warning>,
}

impl Kernel {
    pub(crate) fn analyse(
        &self,
        asked: Provider,
        subject: &Subject,
        trusted: &RepoConfig,
    ) -> Result<Analysis> {
        let impact = match asked {
            Provider::Auto => return Ok(self.best_available(subject, trusted)),
            Provider::Basic => None,
            Provider::Native => Some(self.native_impact(subject)?),
            Provider::Crg => Some(self.crg_impact(subject)?),
        };
        Ok(Analysis { provider: asked, impact, warnings: Vec::new() })
    }

    fn best_available(&self, subject: &Subject, trusted: &RepoConfig) -> Analysis {
        let mut warnings = Vec::new();
        let mut or_warn = |what: &str, answer: Result<Impact>| {
            let warn = |Problem { code, message, hint, .. }| {
                let message = format!("The review went on without {what}: {message} ({code}; {hint}).");
                warnings.push(Warning::new(WarningCode::PROVIDER_FELL_BACK, message));
            };
            answer.map_err(warn).ok()
        };
        let native = or_warn("the code index", self.native_impact(subject));
        let crg = trusted.context.crg.then(|| or_warn("CRG", self.crg_impact(subject))).flatten();
        let (provider, impact) = match (native, crg) {
            (Some(mut native), Some(crg)) => {
                impact::supplement(&mut native, crg);
                (Provider::Auto, Some(native))
            }
            (Some(native), None) => (Provider::Native, Some(native)),
            (None, Some(crg)) => (Provider::Crg, Some(crg)),
            (None, None) => (Provider::Basic, None),
        };
        Analysis { provider, impact, warnings }
    }

    fn native_impact(&self, subject: &Subject) -> Result<Impact> {
        if subject.files.is_empty() {
            return Ok(Impact::default());
        }
        contained(|| self.ports.index.impact(subject))
    }

    fn crg_impact(&self, subject: &Subject) -> Result<Impact> {
        contained(|| self.ports.crg.impact(subject))
    }
}

/// Providers parse whatever a repository holds, and a bug in one must not cost the review.
pub(crate) fn contained<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    // The panic's own words may quote code, so they go to the log alone.
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
        Err(Problem::new(
            Code::PROVIDER_FAILED,
            "the provider crashed",
            "this is a bug; please report it with `daemon.log` from the state folder, and use provider `basic` meanwhile",
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_that_quotes_no_code() {
        let problem = contained::<()>(|| panic!("byte 3 of `reviewed text`")).unwrap_err();
        assert_eq!((problem.code, problem.message.as_str()), (Code::PROVIDER_FAILED, "the provider crashed"));
    }
}
