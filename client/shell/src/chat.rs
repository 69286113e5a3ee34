//! One conversation, as a front end holds it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use agent::talk::{Conversation, Message, Voice};
use proto::method::{GetShell, ShellSetting};
use proto::text::shorten;
use proto::{Code, Problem, Result, ToolServer};
use rpc::Client;

use crate::bench::Bench;
use crate::commands::{self, SlashCommand};
use crate::compaction::Anchor;
use crate::extensions::Extensions;
use crate::signal::{EndReason, Event, Signals, TurnEnd};
use crate::store::{Listing, Resume, State, Store};
use crate::team::Team;
use crate::user::{Stopper, User};
use crate::worker::Worker;
use crate::{planning, reviewing, tools, turn};

const DEFAULT_MODEL: &str = "main";
const PROMPT_BYTES: usize = 1024 * 1024;

#[derive(Default)]
pub struct Options {
    pub resume: Resume,
    pub model: Option<String>,
    /// Grants, or kinds of them, that need no approval.
    pub allow: Vec<String>,
    /// An editor's tool servers.
    pub servers: BTreeMap<String, ToolServer>,
}

pub struct Chat {
    pub(crate) worker: Worker,
    pub(crate) team: Rc<Team>,
    /// How the turn under way stands, which is what an interruption leaves.
    pub(crate) end: TurnEnd,
    record: Rc<Record>,
}

/// The stored form, less what the worker holds.
struct Record {
    store: Store,
    listing: RefCell<Listing>,
    is_unfinished: Cell<bool>,
    has_failed: Cell<bool>,
}

impl Chat {
    pub async fn open(client: Client, options: Options, signals: Signals) -> Result<Self> {
        let ShellSetting { root, config } = client.call(GetShell {}).await?;
        let (store, state) = Store::open(&client, &root, &options.resume)?;
        let model = options.model.or(state.model).or(config.model.clone());
        let voice =
            Voice::named(&client, model.as_deref().unwrap_or(DEFAULT_MODEL)).await.map_err(|problem| {
                if matches!(options.resume, Resume::No) {
                    let _ = store.remove();
                }
                if model.is_none() && problem.code == Code::UNKNOWN_MODEL {
                    no_model(&client)
                } else {
                    problem
                }
            })?;
        let history = store.history(voice.session(client.clone(), Default::default(), |_| ()));
        let user = Rc::new(User::new(signals, history, options.allow));
        user.grants.replace(state.grants);
        let bench = Rc::new(Bench {
            client: client.at(Some(&root))?.as_model(voice.name(), None).into(),
            root,
            conversation: format!("shell-{}", store.id),
            agent: None,
            above: None,
            voice: voice.into(),
            config: config.into(),
            user,
            notes: state.notes.into(),
            jobs: Default::default(),
        });
        let record = Rc::new(Record {
            store,
            listing: state.listing.into(),
            is_unfinished: false.into(),
            has_failed: false.into(),
        });
        let extensions = Rc::new(Extensions::discover(&bench, options.servers));
        let team = Team::new(bench.clone(), extensions.clone());
        let mut conversation =
            Conversation { system: String::new(), tools: Vec::new(), messages: state.messages };
        conversation.close_calls();
        if state.is_unfinished {
            bench.user.notice("The last turn was cut short. Say \"go on\" to take it up.");
        }
        let (kept, keeper) = (bench.clone(), record.clone());
        let keep =
            Box::new(move |messages: &[Message], anchor: &Anchor| keeper.save(&kept, messages, anchor));
        let inbox = team.inbox();
        let worker =
            Worker { bench, extensions, tools: Vec::new(), inbox, conversation, anchor: state.anchor, keep };
        Ok(Self { worker, team, end: TurnEnd::default(), record })
    }

    pub fn id(&self) -> &str {
        &self.record.store.id
    }

    pub fn root(&self) -> &Path {
        &self.worker.bench.root
    }

    pub fn model(&self) -> String {
        self.worker.bench.voice.borrow().name().into()
    }

    pub fn models(&self) -> Vec<String> {
        self.worker.bench.voice.borrow().choices()
    }

    pub fn is_planning(&self) -> bool {
        self.worker.bench.is_planning()
    }

    pub fn set_planning(&mut self, planning: bool) {
        planning::set(&self.worker.bench, planning);
        self.worker.save();
    }

    /// For while a turn holds the conversation. The turn stores the change.
    pub(crate) fn plan_switch(&self) -> impl Fn(bool) + use<> {
        let bench = self.worker.bench.clone();
        move |planning| planning::set(&bench, planning)
    }

    pub fn commands(&self) -> Vec<SlashCommand> {
        commands::all(&self.worker.extensions)
    }

    pub fn replay(&self) -> Vec<Event> {
        self.worker.bench.user.history.borrow().read()
    }

    pub fn stopper(&self) -> Stopper {
        self.worker.bench.user.stopper.clone()
    }

    /// A prompt, or a command that begins with a slash. Its signals are all sent before it returns.
    pub async fn send(&mut self, line: &str) -> Result<TurnEnd> {
        let line = checked(line)?;
        let (stopper, record) = (self.stopper(), self.record.clone());
        self.worker.bench.user.history.borrow_mut().add(&Event::Prompt { text: line.clone() });
        record.begin_turn(&self.worker.bench.user.redacted(&line));
        self.end = TurnEnd::default();
        // A fallback may have had the last turn's last word.
        self.worker.bench.credit(&self.model());
        let answered = tokio::select! {
            biased;
            () = stopper.stopped() => None,
            answered = commands::answer(self, &line) => Some(answered),
        };
        self.team.halt().await;
        self.worker.conversation.close_calls();
        if answered.is_none() {
            self.end.reason = EndReason::Cancelled;
        }
        // A slip must not become the conversation that `--continue` takes up.
        if matches!(answered, Some(Err(_))) && self.worker.conversation.messages.is_empty() {
            record.listing.borrow_mut().turns -= 1;
        }
        record.is_unfinished.set(false);
        self.worker.save();
        turn::leave(&self.worker.bench, self.end.reason).await;
        answered.transpose()?;
        self.end.usage += self.team.take_usage();
        Ok(std::mem::take(&mut self.end))
    }

    /// Ends background commands and tool servers.
    pub async fn close(self) {
        self.team.dismiss().await;
        tools::run::end_jobs(&self.worker.bench).await;
        self.worker.extensions.stop().await;
        if self.record.listing.borrow().turns == 0 {
            let _ = self.record.store.remove();
        }
    }

    /// Servers start late, and may come and go, so this is done before each turn.
    pub(crate) async fn equip(&mut self) {
        let Worker { bench, extensions, tools, conversation, .. } = &mut self.worker;
        extensions.start(bench).await;
        *tools =
            [tools::all(), vec![planning::tool()], reviewing::tools(), self.team.tools(), extensions.tools()]
                .concat();
        conversation.system = turn::system(include_str!("../texts/agent.md"), bench, extensions);
    }
}

impl Record {
    fn begin_turn(&self, line: &str) {
        let mut listing = self.listing.borrow_mut();
        if listing.title.is_empty() || listing.title.starts_with('/') {
            listing.title = shorten(line.lines().next().unwrap_or_default(), 80).into();
        }
        listing.turns += 1;
        self.is_unfinished.set(true);
    }

    /// The work goes on without a disk, and the user is told once.
    fn save(&self, bench: &Bench, messages: &[Message], anchor: &Anchor) {
        bench.user.history.borrow_mut().flush();
        let saved = self.store.save(State {
            listing: self.listing.borrow().clone(),
            model: Some(bench.voice.borrow().name().into()),
            is_unfinished: self.is_unfinished.get(),
            grants: bench.user.grants.borrow().clone(),
            notes: bench.notes.borrow().clone(),
            anchor: anchor.clone(),
            messages: messages.into(),
            ..State::default()
        });
        if let (false, Err(problem)) = (self.has_failed.replace(saved.is_err()), saved) {
            bench.user.notice(format!("This conversation is not being stored: {}.", problem.message));
        }
    }
}

fn checked(line: &str) -> Result<String> {
    if line.len() > PROMPT_BYTES {
        let message = format!("the prompt is larger than {} MiB", PROMPT_BYTES >> 20);
        return Err(Problem::new(Code::REQUEST_TOO_LARGE, message, "put the text in a file, and name that"));
    }
    match line.trim_start_matches('\u{FEFF}').trim() {
        "" => Err(Problem::new(Code::INVALID_ARGUMENT, "the prompt is empty", "say what you want done")),
        line => Ok(line.replace("\r\n", "\n")),
    }
}

fn no_model(client: &Client) -> Problem {
    let hint = format!(
        "name one with `--with`, or add this to {}: models: {{main: {{api: anthropic, model: MODEL, keyEnv: ANTHROPIC_API_KEY}}}}",
        client.home().user_config().display()
    );
    Problem::new(
        Code::UNKNOWN_MODEL,
        format!("the shell needs a model, and none is called `{DEFAULT_MODEL}`"),
        hint,
    )
}
