//! What helps to explain a server's failure.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use proto::text::{shorten, unwrapped};
use tokio::io::AsyncReadExt;
use tokio::process::ChildStderr;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::timeout;

const STDERR_BYTES: usize = 600;

#[derive(Default)]
pub struct Witness {
    /// The user's values in its address, arguments and headers, which an error may quote.
    pub secrets: RefCell<Vec<String>>,
    /// The end of what its latest process wrote.
    stderr: RefCell<Rc<RefCell<Vec<u8>>>>,
    reader: RefCell<Option<JoinHandle<()>>>,
}

impl Witness {
    pub fn hide(&self, text: &str) -> String {
        let secrets = self.secrets.borrow();
        // To hide a `1` would garble the rest.
        let hidden =
            secrets.iter().filter(|it| it.len() > 5).fold(text.to_owned(), |text, it| text.replace(it, "…"));
        proto::secrets::redact(&hidden).into()
    }

    /// `cause`, and the server's last words.
    pub async fn explain(&self, cause: &str) -> String {
        if let Some(reader) = self.reader.take() {
            let _ = timeout(Duration::from_millis(500), reader).await;
        }
        let stderr = self.stderr.take().take();
        let said = unwrapped(&String::from_utf8_lossy(&stderr));
        let cause = shorten(&self.hide(cause), 500).into_owned();
        if said.is_empty() { cause } else { format!("{cause}; it said: {}", self.hide(&said)) }
    }

    pub fn listen(&self, mut stderr: ChildStderr) {
        let tail = Rc::<RefCell<Vec<u8>>>::default();
        self.stderr.replace(tail.clone());
        self.reader.replace(Some(spawn_local(async move {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = stderr.read(&mut chunk).await {
                let mut tail = tail.borrow_mut();
                tail.extend(&chunk[..length]);
                let excess = tail.len().saturating_sub(STDERR_BYTES);
                tail.drain(..excess);
            }
        })));
    }
}
