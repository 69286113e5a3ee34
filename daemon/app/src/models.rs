//! What clients tell of their models: cool-downs, which they share, and work, which the ledger keeps.

use std::time::Instant;

use domain::cooling::Cooling;
use domain::models;
use parking_lot::Mutex;
use proto::method::{
    BeginWork, Choice, ChooseModel, GetModels, GetShell, Models, Noted, RecordWork, ReportCall, Rule,
    ShellSetting,
};
use proto::{Act, Code, Problem, Result, ReviewId, UserConfig};

use crate::{Call, Kernel};

/// In memory alone: a restart of the daemon gives every model a new chance.
pub(crate) struct CoolDowns {
    cooling: Mutex<Cooling>,
    since: Instant,
}

impl Default for CoolDowns {
    fn default() -> Self {
        Self { cooling: Mutex::default(), since: Instant::now() }
    }
}

impl CoolDowns {
    fn now<T>(&self, act: impl FnOnce(&mut Cooling, u64) -> T) -> T {
        act(&mut self.cooling.lock(), self.since.elapsed().as_millis() as u64)
    }
}

impl Kernel {
    pub fn models(&self, _: &Call, _: GetModels) -> Result<Models> {
        let UserConfig { reviewer, seats, budget, models, .. } = (self.ports.user_config)()?;
        Ok(Models { reviewer, seats, budget, models })
    }

    pub fn shell(&self, call: &Call, _: GetShell) -> Result<ShellSetting> {
        Ok(ShellSetting { root: self.repository(call)?.root, config: (self.ports.user_config)()?.shell })
    }

    pub fn choose_model(&self, _: &Call, params: ChooseModel) -> Result<Choice> {
        Ok(self.cool_downs.now(|cooling, now| cooling.choose(&params.endpoints, now)))
    }

    pub fn report_call(&self, _: &Call, ReportCall { endpoint, failure }: ReportCall) -> Result<Noted> {
        self.cool_downs.now(|cooling, now| match failure {
            Some(failure) => cooling.fail(&endpoint, failure, now),
            None => cooling.succeed(&endpoint, now),
        });
        Ok(Noted {})
    }

    pub fn begin_work(&self, call: &Call, BeginWork { review_id, commission }: BeginWork) -> Result<Noted> {
        self.note(call, &review_id, Act::Commissioned { commission })
    }

    pub fn record_work(&self, call: &Call, params: RecordWork) -> Result<Noted> {
        self.note(call, &params.review_id, Act::Worked { work: models::accept_work(params.work) })
    }

    pub fn rule(&self, call: &Call, params: Rule) -> Result<Noted> {
        if !self.find(call, Some(params.review_id.as_str()))?.bundle.has_panel() {
            let message = format!("review {} has no panel", params.review_id);
            return Err(Problem::new(Code::INVALID_ARGUMENT, message, "prepare one with `panel`"));
        }
        self.note(call, &params.review_id, Act::Ruled { ruling: models::accept_ruling(params.ruling)? })
    }

    fn note(&self, call: &Call, review: &ReviewId, act: Act) -> Result<Noted> {
        let open = self.find(call, Some(review.as_str()))?;
        self.update(call, &open, |transaction| transaction.record(act).map(|()| Noted {}))
    }
}
