//! Turns a conversation's events into lines: those that last, and those that show work under way.

use std::mem::take;
use std::path::PathBuf;
use std::time::Duration;

use proto::Permission;
use shell::{Approval, Change, Event, Question, ToolCall, ToolKind, TurnEnd};

use crate::view;
use crate::view::shell::{CallState, Markdown, Tail};

/// A blank line parts one block from the next, but for calls of one line each.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    Call,
    Reply,
    Other,
}

struct Running {
    call: ToolCall,
    output: Tail,
    /// The changes that its approval showed, if it needed one.
    shown: Option<Vec<Change>>,
}

#[derive(Default)]
pub struct Transcript {
    pub root: PathBuf,
    /// Whether passing lines can be seen.
    is_live: bool,
    /// A script gets the last reply and the answers of commands on standard output, so they are left out.
    is_for_script: bool,
    lasting: String,
    last_block: Option<Block>,
    /// The call whose title the last lines stand under.
    last_call: Option<String>,
    reply: Option<Markdown>,
    /// For a script: a reply that may turn out to be the last.
    held: String,
    /// For a script: a report, which is the answer if nothing follows it.
    held_report: String,
    running: Vec<Running>,
    progress: Option<String>,
}

impl Transcript {
    pub fn new(is_live: bool, is_for_script: bool) -> Self {
        Self { is_live, is_for_script, ..Self::default() }
    }

    pub fn take(&mut self) -> String {
        take(&mut self.lasting)
    }

    pub fn progress(&self) -> Option<&str> {
        self.progress.as_deref()
    }

    pub fn passing(&self) -> Vec<String> {
        let mut text = self.reply.as_ref().map(Markdown::unfinished).unwrap_or_default();
        let mut needs_gap = self.needs_gap(if self.reply.is_some() { Block::Reply } else { Block::Call });
        for Running { call, output, .. } in &self.running {
            match text.is_empty() && self.last_call.as_ref() == Some(&call.id) {
                true => needs_gap = false,
                false => text += &view::shell::call(call, CallState::Running),
            }
            text += &output.view();
        }
        if !text.is_empty() && needs_gap {
            text.insert(0, '\n');
        }
        text.lines().map(String::from).collect()
    }

    pub fn add(&mut self, event: &Event) {
        let (earlier_progress, report) = (self.progress.take(), take(&mut self.held_report));
        self.say(&report);
        if !matches!(event, Event::Text { .. }) {
            self.end_reply();
        }
        match event {
            Event::Prompt { text } => self.say(&view::shell::prompt(text, false)),
            Event::Text { text } => self.continue_reply(text),
            Event::Retracted if self.is_for_script => self.held.clear(),
            Event::Retracted => self.say(&view::shell::aside("That reply broke off. Trying again.")),
            Event::ToolStarted { call } => self.start(call),
            Event::ToolOutput { id, text } => {
                self.running.iter_mut().filter(|running| running.call.id == *id).for_each(|running| {
                    running.output.push(text);
                });
            }
            Event::ToolEnded { id, failed, text, changes } => {
                self.end(id, failed.then_some(text.as_str()), changes)
            }
            Event::Todos { todos } => self.say(&view::shell::todos(todos)),
            Event::Mode { planning } => self.say(&view::shell::mode(*planning)),
            Event::Answer { .. } if self.is_for_script => {}
            Event::Answer { text } => self.say(&Markdown::whole(text)),
            Event::Notice { text } => self.say(&view::shell::notice(text)),
            Event::Progress { text } => {
                if !self.is_live && earlier_progress.as_ref() != Some(text) {
                    self.write(Block::Call, &view::shell::aside(text));
                }
                self.progress = Some(text.clone());
            }
            Event::Delivery { delivery } => {
                if delivery.decision == Permission::Block {
                    self.release_reply();
                }

                self.say(&view::shell::gate(delivery));
            }
            Event::Report { report } if self.is_for_script => {
                self.held_report = view::findings_and_outcome(report)
            }
            Event::Report { report } => self.say(&view::findings_and_outcome(report)),
            Event::Open { path, line } => {
                self.write(Block::Call, &view::shell::open(&self.root, path, *line))
            }
        }
    }

    pub fn approval(&mut self, approval: &Approval) {
        self.end_reply();
        self.release_reply();
        if let Some(running) = self.running.iter_mut().find(|running| running.call.id == approval.call.id) {
            running.shown = Some(approval.changes.clone());
        }
        self.title(&approval.call, CallState::Running);
        self.attach(&view::shell::approval(&self.root, approval));
    }

    /// It says why the call fails, so its end adds nothing.
    pub fn refused(&mut self, call: &ToolCall, notice: &str) {
        self.running.retain(|running| running.call.id != call.id);
        self.title(call, CallState::Failed);
        self.attach(&view::shell::refused(notice));
    }

    pub fn question(&mut self, question: &Question) {
        self.end_reply();
        self.say(&view::shell::question(question));
    }

    pub fn answered(&mut self, words: &str) {
        self.attach(&view::shell::answered(words));
    }

    /// Ends whatever is still open.
    pub fn settle(&mut self) {
        self.end_reply();
        self.progress = None;
        while let Some(id) = self.running.first().map(|running| running.call.id.clone()) {
            self.end(&id, Some("It did not finish."), &[]);
        }
    }

    pub fn end_turn(&mut self, end: &TurnEnd, took: Duration) {
        if self.held.trim() != end.text.trim() {
            self.release_reply();
        }
        (self.held, self.held_report) = Default::default();
        self.say(&view::shell::turn_end(end, took));
    }

    /// A block of its own.
    pub fn say(&mut self, painted: &str) {
        self.write(Block::Other, painted);
    }

    /// Makes room for a line that another hand writes.
    pub fn skip_line(&mut self) {
        self.lasting.extend(self.last_block.map(|_| '\n'));
        self.last_block = Some(Block::Other);
    }

    fn needs_gap(&self, block: Block) -> bool {
        self.last_block.is_some_and(|last| last != block || block == Block::Other)
    }

    fn write(&mut self, block: Block, painted: &str) {
        if !painted.is_empty() {
            self.lasting.extend([if self.needs_gap(block) { "\n" } else { "" }, painted]);
            (self.last_block, self.last_call) = (Some(block), None);
        }
    }

    /// To the lines above, which then make a block of their own.
    fn attach(&mut self, painted: &str) {
        if !painted.is_empty() {
            self.lasting += painted;
            self.last_block = Some(Block::Other);
        }
    }

    fn continue_reply(&mut self, text: &str) {
        if self.reply.is_none() {
            self.release_reply();
        }
        let reply = self.reply.get_or_insert_default();
        match self.is_for_script {
            true => self.held += text,
            false => {
                let lines = reply.push(text);
                self.write(Block::Reply, &lines);
            }
        }
    }

    fn end_reply(&mut self) {
        if let Some(reply) = self.reply.take() {
            self.write(Block::Reply, &reply.finish());
            self.last_block =
                self.last_block.map(|last| if last == Block::Reply { Block::Other } else { last });
        }
    }

    fn release_reply(&mut self) {
        let held = take(&mut self.held);
        self.say(&Markdown::whole(&held));
    }

    fn title(&mut self, call: &ToolCall, state: CallState) {
        if self.last_call.as_ref() != Some(&call.id) {
            self.write(Block::Call, &view::shell::call(call, state));
            self.last_call = Some(call.id.clone());
        }
    }

    fn start(&mut self, call: &ToolCall) {
        self.release_reply();
        if !self.is_live && !shows_itself(call) {
            self.title(call, CallState::Running);
        }
        self.running.push(Running { call: call.clone(), output: Tail::default(), shown: None });
    }

    fn end(&mut self, id: &str, mut failure: Option<&str>, changes: &[Change]) {
        let Some(index) = self.running.iter().position(|running| running.call.id == id) else { return };
        let Running { call, mut output, shown } = self.running.remove(index);
        if let Some((printed, ending)) = failure.and_then(view::shell::split_ending) {
            // A replay has no stream of output.
            if output.is_empty() {
                output.push(printed);
            }
            failure = Some(ending);
        }
        let unseen =
            changes.iter().filter(|change| shown.as_ref().is_none_or(|shown| !shown.contains(change)));
        let mut details = output.view() + &view::shell::written(&self.root, &call, unseen.collect());
        details.extend(failure.map(view::shell::failure));
        if !details.is_empty() || (self.is_live && shown.is_none() && !shows_itself(&call)) {
            self.title(&call, if failure.is_some() { CallState::Failed } else { CallState::Done });
            self.attach(&details);
        }
    }
}

/// Whether another event, or a question, says all there is to say of it.
fn shows_itself(call: &ToolCall) -> bool {
    call.kind == ToolKind::Think
        && call.agent.is_none()
        && ["todos", "ask_user"].contains(&call.tool.as_str())
}
