//! What the user saw of a conversation, for replay: one event a line. Compaction leaves it whole.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;

use agent::Session;
use serde_json::Value;

use crate::signal::{Change, Event};

/// The two sides of a larger file are not kept.
const CHANGE_BYTES: usize = 256 * 1024;

pub struct History {
    path: PathBuf,
    /// The reply that is still arriving.
    text: String,
    /// It knows the models' keys.
    pub session: Session,
}

impl History {
    pub fn at(path: PathBuf, session: Session) -> Self {
        Self { path, text: String::new(), session }
    }

    pub fn add(&mut self, event: &Event) {
        match event {
            Event::Text { text } => self.text += text,
            Event::Retracted => self.text.clear(),
            Event::Progress { .. } | Event::ToolOutput { .. } | Event::Open { .. } => {}
            _ => {
                self.flush();
                let mut event = event.clone();
                if let Event::ToolEnded { changes, .. } = &mut event {
                    let size = |Change { old, new, .. }: &Change| {
                        old.iter().chain(new).map(String::len).sum::<usize>()
                    };
                    changes.retain(|change| size(change) <= CHANGE_BYTES);
                }
                self.write(&event);
            }
        }
    }

    pub fn flush(&mut self) {
        let text = std::mem::take(&mut self.text);
        if !text.is_empty() {
            self.write(&Event::Text { text });
        }
    }

    /// A line that a crash tore is passed over, and a call that it cut short is ended.
    pub fn read(&self) -> Vec<Event> {
        let lines = File::open(&self.path).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        let (mut events, mut open) = (Vec::new(), Vec::new());
        for event in lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok()) {
            match &event {
                Event::ToolStarted { call } => open.push(call.id.clone()),
                Event::ToolEnded { id, .. } => open.retain(|started| started != id),
                Event::Prompt { .. } => events.extend(open.drain(..).map(Event::interrupted)),
                _ => {}
            }
            events.push(event);
        }
        events.extend(open.into_iter().map(Event::interrupted));
        events
    }

    /// The line feed comes first, to part it from a torn line. A full disk is reported when the state is stored.
    fn write(&self, event: &Event) {
        let mut event = serde_json::json!(event);
        self.redact(&mut event);
        let line = format!("\n{event}");
        let file = File::options().create(true).append(true).open(&self.path);
        let _ = file.and_then(|mut file| file.write_all(line.as_bytes()));
    }

    fn redact(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.session.redacted(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.redact(field)),
            _ => {}
        }
    }
}

impl Event {
    pub(crate) fn interrupted(id: String) -> Self {
        Self::ToolEnded { id, failed: true, text: "Interrupted.".into(), changes: Vec::new() }
    }
}
