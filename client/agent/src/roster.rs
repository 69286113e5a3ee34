//! Which model sits where. Code goes only to those that the user named, and to their fallbacks.

use std::collections::BTreeMap;
use std::rc::Rc;

use proto::method::{GetModels, Models};
use proto::text::{nearest, shorten};
use proto::{Budget, Code, Model, ModelHost, Problem, Result, Role, Seat};
use rpc::Client;
use strum::VariantNames;

use crate::endpoint::Endpoint;

/// A model, and then those that stand in for it. Never empty.
pub(crate) type Chain = Vec<Rc<Endpoint>>;

#[derive(Clone)]
pub struct Roster {
    all: BTreeMap<String, Rc<Endpoint>>,
    /// They take the roles in turn.
    named: Vec<String>,
    seats: BTreeMap<String, String>,
    /// Those of the command line, where a slip is an error. The configuration's may be for another repository.
    typed_seats: Vec<String>,
    pub(crate) budget: Budget,
}

impl Roster {
    /// Each of `with` is `NAME` or `SEAT=NAME`. Absent if neither they nor the configuration name a reviewer.
    pub async fn load(client: &Client, with: &[String]) -> Result<Option<Self>> {
        let Models { reviewer, mut seats, budget, mut models } = client.call(GetModels {}).await?;
        for name in ModelHost::VARIANTS {
            models.entry((*name).into()).or_insert(Model { host: name.parse().ok(), ..Model::default() });
        }
        let known = |typed: &str| resolve(typed, &models);
        let (seated, plain): (Vec<_>, Vec<_>) = with.iter().partition(|word| word.contains('='));
        // Whoever names a local model does not expect a role to go to the configuration's remote one.
        if !plain.is_empty() {
            seats.clear();
        }
        let named = if plain.is_empty() { Vec::from_iter(&reviewer) } else { plain };
        let named = named.into_iter().map(|name| known(name)).collect::<Result<Vec<_>>>()?;
        let typed: Vec<(&str, &str)> = seated.iter().filter_map(|word| word.split_once('=')).collect();
        let seats =
            seats.iter().map(|(seat, name)| (seat.as_str(), name.as_str())).chain(typed.iter().copied());
        let seats = seats
            .map(|(seat, name)| Ok((seat.trim().to_lowercase(), known(name)?)))
            .collect::<Result<_>>()?;
        if named.is_empty() {
            return if with.is_empty() { Ok(None) } else { Err(Self::missing()) };
        }
        let all = models.into_iter().map(|(name, config)| {
            let key_file = config.key_file.as_ref().map(|file| client.home().configured_path(file));
            (name.clone(), Rc::new(Endpoint::new(name, config, key_file)))
        });
        let typed_seats = typed.iter().map(|(seat, _)| seat.trim().to_lowercase()).collect();
        Ok(Some(Self { all: all.collect(), named, seats, typed_seats, budget }))
    }

    pub fn missing() -> Problem {
        let hint = "name one, as in `--with claude`, or set `reviewer` in your configuration";
        Problem::new(Code::UNKNOWN_MODEL, "no model was named for this", hint)
    }

    pub(crate) fn check_seats(&self, roles: &[Role]) -> Result<()> {
        let others = [Seat::Verifier, Seat::Judge, Seat::Fixer].map(|seat| seat.to_string());
        let seats: Vec<String> =
            roles.iter().map(|role| role.as_str().to_lowercase()).chain(others).collect();
        self.typed_seats.iter().find(|typed| !seats.contains(typed)).map_or(Ok(()), |typed| {
            let message = format!("there is no seat `{}`", shorten(typed, 60));
            Err(Problem::new(Code::UNKNOWN_ROLE, message, format!("the seats are {}", seats.join(", "))))
        })
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Endpoint> {
        self.all.values().map(|endpoint| &**endpoint)
    }

    /// `turn` is the seat's place among its like.
    pub(crate) fn seat(&self, seat: &str, turn: usize) -> Chain {
        self.chain([self.seats.get(&seat.to_lowercase()).unwrap_or(&self.named[turn % self.named.len()])])
    }

    pub(crate) fn chosen_for(&self, seat: &str) -> Option<Chain> {
        self.seats.get(seat).map(|name| self.chain([name]))
    }

    /// For a seat that should not be filled by the models named in `others`. They stand in if no other can.
    pub(crate) fn independent(&self, seat: &str, others: &[String]) -> Chain {
        self.chosen_for(seat).unwrap_or_else(|| {
            let taken: Vec<_> =
                others.iter().filter_map(|name| Some(self.all.get(name)?.speaker().model)).collect();
            let mut pool = self.pool();
            pool.sort_by_key(|endpoint| taken.contains(&endpoint.speaker().model));
            pool
        })
    }

    /// Those that were named or, if that is one, all that may be called.
    pub(crate) fn advisers(&self) -> Vec<Chain> {
        let mut seated = if self.named.len() > 1 { self.chain(&self.named) } else { self.pool() };
        seated.retain(|endpoint| self.named.len() == 1 || self.named.contains(&endpoint.name));
        // One adviser answering for another would be no second opinion.
        let own_chain = |adviser: &Rc<Endpoint>| {
            let mut chain = self.chain([&adviser.name]);
            chain.retain(|other| {
                other.name == adviser.name || seated.iter().all(|seat| seat.name != other.name)
            });
            chain
        };
        seated.iter().map(own_chain).collect()
    }

    pub(crate) fn pool(&self) -> Chain {
        self.chain(self.named.iter().chain(self.seats.values()))
    }

    /// These, then their fallbacks, then those of the fallbacks, each once.
    fn chain<'a>(&'a self, first: impl IntoIterator<Item = &'a String>) -> Chain {
        let (mut chain, mut names): (Chain, Vec<&String>) = (Vec::new(), first.into_iter().collect());
        let mut next = 0;
        while let Some(name) = names.get(next) {
            let found = self.all.get(*name).or_else(|| self.all.get(&name.to_lowercase()));
            if let Some(endpoint) = found.filter(|found| chain.iter().all(|other| other.name != found.name)) {
                names.extend(&endpoint.config.fallback);
                chain.push(endpoint.clone());
            }
            next += 1;
        }
        chain
    }
}

fn resolve(typed: &str, models: &BTreeMap<String, Model>) -> Result<String> {
    let (typed, names) = (typed.trim(), || models.keys().map(String::as_str));
    let found =
        names().find(|name| *name == typed).or_else(|| names().find(|name| name.eq_ignore_ascii_case(typed)));
    found.map(String::from).ok_or_else(|| {
        let hint = format!(
            "the nearest is `{}`; name one of {}, or add it under `models` in your configuration",
            nearest(typed, names()).unwrap_or_default(),
            names().collect::<Vec<_>>().join(", "),
        );
        Problem::new(Code::UNKNOWN_MODEL, format!("there is no model or host `{}`", shorten(typed, 60)), hint)
    })
}
