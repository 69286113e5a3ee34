//! The models that the user names, and what a report has to say of their work.

use proto::limits::{PROSE_CHARS, SUBMISSION_ITEMS};
use proto::text::{shorten, some_of};
use proto::{
    Code, Commission, Model, ModelHost, ModelReport, PANEL_ROLES, PanelVerdict, Problem, Result, Ruling,
    Seat, Switch, UserConfig, Warning, WarningCode, Work, WorkResult,
};

use crate::{gaps, secrets};

/// The top-level key at fault, and why. No value is quoted that could be a key in the wrong place.
pub(crate) fn config_fault(config: &UserConfig) -> Option<(&'static str, String)> {
    let unknown = |name: &String| {
        let is_known = config.models.contains_key(name) || name.parse::<ModelHost>().is_ok();
        (!is_known).then(|| format!("`{}` is neither under `models` nor a host", shorten(name, 60)))
    };
    let in_model = |(name, model): (&String, &Model)| {
        let cause =
            model_fault(model).map(String::from).or_else(|| model.fallback.iter().find_map(unknown))?;
        Some(format!("model `{name}`: {cause}"))
    };
    let cost = config.budget.cost.filter(|cost| !(cost.is_finite() && *cost > 0.0));
    let collector = config.telemetry.endpoint.as_ref().filter(|endpoint| !is_address(endpoint));
    [
        ("models", config.models.iter().find_map(in_model)),
        ("reviewer", config.reviewer.as_ref().and_then(unknown)),
        ("seats", config.seats.values().find_map(unknown)),
        ("budget", cost.map(|_| "`cost` must be above 0".into())),
        (
            "telemetry",
            collector.map(|_| "`endpoint` begins with `http://` or `https://`, and holds no password".into()),
        ),
    ]
    .into_iter()
    .find_map(|(key, cause)| Some((key, cause?)))
}

fn is_address(url: &str) -> bool {
    let (scheme, rest) = url.trim().split_once("://").unwrap_or_default();
    let authority = rest.split('/').next().unwrap_or_default();
    matches!(&*scheme.to_lowercase(), "http" | "https") && !authority.is_empty() && !authority.contains('@')
}

fn model_fault(model: &Model) -> Option<&'static str> {
    let Model { api, host, base_url, key_env, key_file, price, .. } = model;
    let is_variable = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let is_price = |amount: f64| amount.is_finite() && amount >= 0.0;
    let has_api = api.is_some() || base_url.is_some() || key_env.is_some() || key_file.is_some();
    [
        (host.is_some() && has_api, "a `host` has its own account, and takes no `api`, `baseUrl` or key"),
        (
            host.is_none() && base_url.is_none() && (api.is_none() || model.model.is_none()),
            "give a `baseUrl`, an `api` with a `model`, or a `host`",
        ),
        (
            !base_url.as_deref().is_none_or(is_address),
            "`baseUrl` begins with `http://` or `https://`, and holds no password",
        ),
        (key_env.is_some() && key_file.is_some(), "give `keyEnv` or `keyFile`, and not both"),
        (!key_env.iter().all(is_variable), "`keyEnv` is the name of a variable, and not the key"),
        (
            price.is_some_and(|price| !is_price(price.input) || !is_price(price.output)),
            "a price cannot be below 0",
        ),
    ]
    .into_iter()
    .find_map(|(is_so, cause)| is_so.then_some(cause))
}

/// A model's or a server's words, fit for the ledger.
pub fn kept(text: &str) -> String {
    shorten(&secrets::redact(text.trim()), PROSE_CHARS).into_owned()
}

pub fn accept_work(mut work: Work) -> Work {
    let causes = work.switches.iter_mut().map(|switch| &mut switch.cause);
    causes.chain(&mut work.cause).chain(&mut work.reply).for_each(|text| *text = kept(text));
    work
}

pub fn accept_ruling(Ruling { verdict, reason, must_fix }: Ruling) -> Result<Ruling> {
    let must_fix: Vec<String> =
        must_fix.iter().map(|item| kept(item)).filter(|item| !item.is_empty()).collect();
    let message = match (verdict, must_fix.len()) {
        _ if reason.trim().is_empty() => "a ruling needs a `reason`",
        (PanelVerdict::Fail, 0) => "a `FAIL` needs at least one item in `mustFix`",
        (PanelVerdict::Pass, 1..) => "a `PASS` has nothing in `mustFix`",
        (_, items) if items > SUBMISSION_ITEMS => "`mustFix` is too long",
        _ => return Ok(Ruling { verdict, reason: kept(&reason), must_fix }),
    };
    Err(Problem::new(Code::INVALID_ARGUMENT, message, "correct that, and rule again"))
}

/// The models' share of a review's state.
#[derive(Debug, Default)]
pub struct Log {
    commission: Option<Commission>,
    work: Vec<Work>,
    /// Where the work of the latest commission begins. It takes up whatever failed before.
    latest: usize,
    pub ruling: Option<Ruling>,
}

impl Log {
    pub(crate) fn after(since: &proto::Since) -> Self {
        Self { work: since.work.clone(), ruling: since.ruling.clone(), ..Self::default() }
    }

    pub(crate) fn commission(&mut self, commission: Commission) {
        (self.commission, self.latest) = (Some(commission), self.work.len());
    }

    pub(crate) fn add(&mut self, work: Work) {
        self.work.push(work);
    }

    pub fn is_commissioned(&self) -> bool {
        self.commission.is_some()
    }

    /// A fix that fails leaves the review as complete as it was.
    pub fn unfinished(&self) -> impl Iterator<Item = &Work> {
        let latest = &self.work[self.latest..];
        let is_made_up = move |index: usize, work: &Work| {
            work.seat == Seat::Verifier
                && latest[index..]
                    .iter()
                    .any(|later| later.result == WorkResult::Done && later.title() == work.title())
        };
        let unfinished = latest.iter().enumerate().filter(move |(index, work)| {
            work.result != WorkResult::Done
                && !matches!(work.seat, Seat::Fixer | Seat::Confirmer)
                && !is_made_up(*index, work)
        });
        unfinished.map(|(_, work)| work)
    }

    pub(crate) fn report(&self) -> Option<ModelReport> {
        let usage = self.work.iter().map(|work| work.usage).sum();
        let report = ModelReport { commission: self.commission.clone(), usage, work: self.work.clone() };
        (self.is_commissioned() || !self.work.is_empty()).then_some(report)
    }

    pub(crate) fn warnings(&self) -> Vec<Warning> {
        let mut switches: Vec<&Switch> = Vec::new();
        for switch in self.work.iter().flat_map(|work| &work.switches) {
            if switches.iter().all(|said| (&said.from, &said.to) != (&switch.from, &switch.to)) {
                switches.push(switch);
            }
        }
        let switched = switches.into_iter().map(|Switch { from, to, cause }| {
            Warning::new(
                WarningCode::MODEL_SWITCHED,
                format!("Model {to} answered in place of {from}: {cause}."),
            )
        });
        switched.chain(self.shared_panel_seats()).collect()
    }

    fn shared_panel_seats(&self) -> Option<Warning> {
        let is_panel =
            |work: &&Work| work.seat == Seat::Judge || PANEL_ROLES.contains(&work.subject.as_str());
        let seats: Vec<&Work> =
            self.work.iter().filter(is_panel).filter(|work| work.result == WorkResult::Done).collect();
        let shares = |work: &&&Work| {
            let others =
                seats.iter().filter(|other| other.title() != work.title()).flat_map(|other| &other.models);
            others.into_iter().any(|other| work.models.iter().any(|own| own.model == other.model))
        };
        let mut sharing: Vec<String> = seats
            .iter()
            .filter(shares)
            .map(|work| format!("{} ({})", work.title(), work.model_names()))
            .collect();
        sharing.sort();
        sharing.dedup();
        gaps::listing(WarningCode::SEATS_SHARE_MODEL, "These seats of the panel shared a model:", sharing)
    }

    /// Those that ended for one reason are named together.
    pub(crate) fn blind_spots(&self) -> Vec<Warning> {
        let mut by_cause: Vec<(&Work, Vec<String>)> = Vec::new();
        for work in self.unfinished() {
            match by_cause.iter_mut().find(|(first, _)| first.cause == work.cause) {
                Some((_, titles)) if titles.contains(&work.title()) => {}
                Some((_, titles)) => titles.push(work.title()),
                None => by_cause.push((work, vec![work.title()])),
            }
        }
        let spots = by_cause.into_iter().map(|(work, titles)| {
            let code = if work.result == WorkResult::OverBudget {
                WarningCode::BUDGET_REACHED
            } else {
                WarningCode::MODEL_FAILED
            };
            let cause = work.cause.as_deref().unwrap_or("no cause was given").trim_end_matches('.');
            Warning::new(code, format!("The {} did not finish: {cause}.", some_of(titles)))
        });
        spots.collect()
    }
}
