//! One agent's messages. It reads them before its next request, or when it waits.

use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Inbox {
    messages: RefCell<Vec<String>>,
    is_waiting: Cell<bool>,
}

pub struct Waiting<'a>(&'a Inbox);

impl Inbox {
    pub fn push(&self, text: String) {
        self.messages.borrow_mut().push(text);
    }

    /// All of them, as one text.
    pub fn take(&self) -> Option<String> {
        (!self.is_empty()).then(|| self.messages.take().join("\n"))
    }

    pub fn is_empty(&self) -> bool {
        self.messages.borrow().is_empty()
    }

    pub fn wait(&self) -> Waiting<'_> {
        self.is_waiting.set(true);
        Waiting(self)
    }

    /// Its owner waits, and has nothing to wake up for.
    pub fn is_awaited(&self) -> bool {
        self.is_waiting.get() && self.is_empty()
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.is_waiting.set(false);
    }
}
