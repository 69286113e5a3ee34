//! Outside tool servers: starting them, noticing their end, and offering their tools.

mod call;
pub mod config;
mod link;
mod witness;

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::num::NonZeroU32;
use std::rc::Rc;
use std::time::Duration;

use proto::{Result, ToolServer};
use tokio::time::timeout;

use self::link::{Link, describe};
use self::witness::Witness;
use super::program::Keys;
use super::source::{Source, invalid, safe_name};
use crate::bench::Bench;
use crate::signal::Event;
use crate::tool::Tool;

const START_SECONDS: u32 = 30;
const CALL_SECONDS: u32 = 120;
const LIST_PAGES: usize = 100;
/// How often a server that has worked is started, in all.
const STARTS: u32 = 3;

pub struct Server {
    /// Safe in a tool's name and in a grant.
    pub name: String,
    pub source: Rc<Source>,
    config: ToolServer,
    link: RefCell<Option<Rc<Link>>>,
    tools: RefCell<Vec<rmcp::model::Tool>>,
    starts_left: Cell<u32>,
    witness: Witness,
}

impl Server {
    pub fn new(source: &Rc<Source>, name: &str, config: ToolServer) -> Self {
        config::declare(source, name, &config);
        let name =
            source.plugin.as_ref().map_or(name.into(), |plugin| format!("plugin_{}_{name}", plugin.name));
        Self {
            name: safe_name(&name),
            source: source.clone(),
            config,
            link: RefCell::default(),
            tools: RefCell::default(),
            starts_left: Cell::new(STARTS),
            witness: Witness::default(),
        }
    }

    /// Asking again for its tools finds both those that changed and a server that has gone.
    pub async fn refresh(&self, bench: &Bench) {
        let link = self.link.borrow().clone();
        if let Some(link) = link {
            match self.in_time(list(&link)).await {
                Ok(tools) => return drop(self.tools.replace(tools)),
                Err(problem) => self.lose(bench, &problem.message).await,
            }
        }
        if self.starts_left.get() == 0 || !self.source.is_approved(bench).await {
            return;
        }
        bench.user.show(Event::Progress { text: format!("Starting the tool server {}", self.name) });
        match self.in_time(self.connect(bench)).await {
            Ok(()) => self.starts_left.update(|left| left - 1),
            Err(problem) => {
                // Another try would hold up every turn.
                self.starts_left.set(0);
                let cause = self.witness.explain(&problem.message).await;
                bench.user.notice(format!("The tool server `{}` did not start: {cause}", self.name));
            }
        }
    }

    async fn connect(&self, bench: &Bench) -> Result<()> {
        let keys = Keys::load(bench).await?;
        let (config, secrets) = config::resolve(&self.source, &keys, &self.config)?;
        self.witness.secrets.replace(secrets);
        let link = link::open(&self.source, &keys, config, &self.witness).await?;
        self.tools.replace(list(&link).await?);
        self.link.replace(Some(Rc::new(link)));
        Ok(())
    }

    async fn in_time<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let seconds = self.seconds(START_SECONDS);
        let outcome = timeout(Duration::from_secs(seconds), work).await;
        outcome.map_err(|_| invalid(format!("it did not answer within {seconds} s")))?
    }

    fn seconds(&self, default: u32) -> u64 {
        self.config.timeout_seconds.map_or(default, NonZeroU32::get).into()
    }

    async fn lose(&self, bench: &Bench, cause: &str) {
        if self.link.borrow().is_some() {
            self.stop().await;
            let cause = self.witness.explain(cause).await;
            bench.user.notice(format!("The tool server `{}` has stopped: {cause}", self.name));
        }
    }

    pub async fn stop(&self) {
        self.tools.take();
        match self.link.take().map(Rc::try_unwrap) {
            Some(Ok(link)) => drop(link.cancel().await),
            Some(Err(shared)) => shared.cancellation_token().cancel(),
            None => {}
        }
    }

    /// How the server says that it should be used.
    pub fn instructions(&self) -> Option<String> {
        self.link.borrow().as_ref()?.peer_info()?.instructions.clone().filter(|text| !text.trim().is_empty())
    }

    /// Absent while it is not running.
    pub fn tool_count(&self) -> Option<usize> {
        self.link.borrow().as_ref().map(|_| self.tools.borrow().len())
    }

    /// Their names are added to `taken`.
    pub fn tools(self: &Rc<Self>, taken: &mut BTreeSet<String>) -> Vec<Tool> {
        self.tools.borrow().iter().filter_map(|tool| call::tool(self, tool, taken)).collect()
    }
}

async fn list(link: &Link) -> Result<Vec<rmcp::model::Tool>> {
    if link.peer_info().is_some_and(|info| info.capabilities.tools.is_none()) {
        return Ok(Vec::new());
    }
    let listed = link.list_all_tools_with_max_pages(LIST_PAGES).await;
    listed.map(|list| list.items).map_err(|error| invalid(describe(&error)))
}
