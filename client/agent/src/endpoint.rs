//! One model of the user's configuration, or an installed host, with its defaults filled in.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::env;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use proto::limits::KEY_BYTES;
use proto::{Model, Price, Speaker, Usage, saved};

use crate::api::quirk::Quirk;

const WINDOW: u32 = 128_000;
const OUTPUT_TOKENS: u32 = 8_192;

pub struct Endpoint {
    pub name: String,
    pub config: Model,
    key_file: Option<PathBuf>,
    /// It shrinks when the server says that it is smaller.
    window: Cell<u64>,
    /// What the server lists first, where the configuration names no model.
    pub listed_model: OnceCell<String>,
    pub(crate) quirks: RefCell<BTreeSet<Quirk>>,
    /// When it last sent a token, in any conversation.
    pub last_token: Cell<Option<tokio::time::Instant>>,
    /// Held by the one that starts, for a host of which two cannot start at once.
    pub starting: tokio::sync::Mutex<()>,
}

impl Endpoint {
    pub fn new(name: String, config: Model, key_file: Option<PathBuf>) -> Self {
        let window = Cell::new(or(config.context_tokens, WINDOW));
        Self {
            name,
            config,
            key_file,
            window,
            listed_model: OnceCell::new(),
            quirks: RefCell::default(),
            last_token: Cell::default(),
            starting: Default::default(),
        }
    }

    /// Read anew for each call. An error never quotes it.
    pub fn key(&self) -> Result<Option<String>, String> {
        let (text, place) = match (&self.config.key_env, &self.key_file) {
            (Some(name), _) => {
                (env::var(name).map_err(|_| "the variable that `keyEnv` names is not set")?, "variable")
            }
            (_, Some(file)) => {
                let text = File::open(file).and_then(|file| saved::read(file, KEY_BYTES));
                (text.map_err(|error| format!("its `keyFile` cannot be read: {error}"))?, "file")
            }
            _ => return Ok(None),
        };
        match text.trim() {
            key if !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_graphic()) => Ok(Some(key.into())),
            _ => Err(format!("its key's {place} has to hold the key, and nothing else")),
        }
    }

    /// Names it to the daemon. A new key or new settings end a cool-down, since they may be the cure.
    pub fn id(&self) -> String {
        let mut hasher = DefaultHasher::new();
        let host = self.config.host.map(|host| which::which(host.to_string()).ok());
        (format!("{:?}", self.config), self.key(), host).hash(&mut hasher);
        format!("{}#{:08x}", self.name, hasher.finish() as u32)
    }

    pub fn speaker(&self) -> Speaker {
        let model = self.config.model.as_ref().or(self.listed_model.get()).cloned();
        let model = model.or(self.config.host.map(|host| host.to_string())).unwrap_or(self.name.clone());
        Speaker { name: self.name.clone(), model }
    }

    pub fn is_host(&self) -> bool {
        self.config.host.is_some()
    }

    pub fn shrink_window(&self, tokens: u64) {
        self.window.set(self.window.get().min(tokens));
    }

    pub fn output_tokens(&self) -> u64 {
        self.config
            .output_tokens
            .map_or(u64::from(OUTPUT_TOKENS).min(self.window.get() / 4), |set| set.get().into())
    }

    /// What a request may hold.
    pub fn input_tokens(&self) -> u64 {
        self.window.get() - self.output_tokens().min(self.window.get() / 2)
    }

    pub fn connect_time(&self) -> Duration {
        Duration::from_secs(or(self.config.connect_seconds, 10))
    }

    pub fn first_token_time(&self) -> Duration {
        Duration::from_secs(or(self.config.first_token_seconds, 180))
    }

    /// A host shows nothing while its model thinks.
    pub fn silence_time(&self) -> Duration {
        Duration::from_secs(or(self.config.silence_seconds, if self.is_host() { 600 } else { 60 }))
    }

    pub fn cool_down_ms(&self) -> u64 {
        or(self.config.cool_down_seconds, 30) * 1000
    }

    pub fn priced(&self, usage: Usage) -> Usage {
        let cost = |Price { input, output }| {
            (usage.input_tokens as f64 * input + usage.output_tokens as f64 * output).ceil() as u64
        };
        Usage { cost_millionths: self.config.price.map(cost).or(usage.cost_millionths), ..usage }
    }
}

fn or(set: Option<NonZeroU32>, default: u32) -> u64 {
    set.map_or(default, NonZeroU32::get).into()
}
