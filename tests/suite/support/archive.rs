//! Archives, SSH keys, and a colleague with a home and a clone of their own.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::commands::{config, planned, shell};
use super::{CONFIG, Repo, Review, aws_key, column, finding};

pub const SIGNERS: &str = ".agent-review/allowed_signers";
const PROOF: &str = "assert 'uuid4' not in open('app.py').read(), __file__\n";

pub fn commands() -> [Value; 2] {
    [
        planned(shell("unit", "pwd; grep -q order.id app.py")),
        json!({"id": "one-test", "argv": ["python3", "{reproduction}"], "reproduction": "tests/**/*.py"}),
    ]
}

/// A finalized review with each kind of change, of quote and of evidence.
pub fn eventful(repo: &Repo) -> Review {
    let files = [
        ("app.py", "def pay(order):\n    key = order.id\n    return send(key)\n"),
        ("lib/deep/send.py", "def send(key):\n    return post(key)\n"),
        ("lib/notes.txt", "never quoted\n"),
        ("old.py", "one = 1\ntwo = 2\nthree = 3\nfour = 4\n"),
        ("gone.py", "check_limit()\n"),
        (CONFIG, &config(&commands())),
    ];
    files.iter().for_each(|(path, text)| repo.write(path, text));
    repo.commit();
    repo.write("app.py", "def pay(order):\n    key = uuid4()\n    return send(key)\n");
    repo.git(&["mv", "old.py", "new.py"]);
    repo.remove("gone.py");
    repo.write("logo.png", b"\x89PNG\0");
    repo.write("keys.py", format!("KEY = '{}'\r\nno_newline = 1", aws_key()));
    std::os::unix::fs::symlink("app.py", repo.root.join("link")).unwrap();

    let review = repo.prepare(&["--requirement", "Pay once", "--acceptance-criterion", "No second charge"]);
    let mut whole = finding("whole", "lib/notes.txt", 1, "");
    whole["location"]["line"] = Value::Null;
    let findings = [
        finding("new-key", "app.py", 2, "key = uuid4()"),
        finding("untouched", "lib/deep/send.py", 1, "post(key)"),
        finding("removed", "gone.py", 1, "check_limit()"),
        finding("renamed", "old.py", 2, "two = 2"),
        finding("secret", "keys.py", 1, &aws_key()[..10]),
        whole,
    ];
    review.cover().submit("correctness", &findings);
    repo.write("../proof", PROOF);
    review.run("one-test", &["--finding", "new-key", "--reproduction", "../proof", "--as", "tests/key.py"]);
    review.finalize();
    repo.json(&["finding", "dismiss", &review.id, "untouched", "--reason", "The gateway checks it"]);
    review
}

impl Repo {
    /// A clone under another home, with another daemon.
    pub fn colleague(&self) -> Self {
        let other = Self::stranger();
        other.git(&["clone", "--quiet", "--no-local", self.root.to_str().unwrap(), "."]);
        other
    }

    /// An empty home, and a folder that is no repository.
    pub fn stranger() -> Self {
        Self::with_state_at(|folder| folder.join("state"))
    }

    /// A new archive's absolute path.
    #[track_caller]
    pub fn export(&self, id: &str, flags: &[&str]) -> String {
        let free = (1..).map(|number| self.beside(&format!("{number}.tar"))).find(|file| !file.exists());
        let file = free.unwrap().to_str().unwrap().to_owned();
        self.json(&[&["export", id, "--output", &file], flags].concat());
        file
    }

    /// A new private key's path, and its line for a file of allowed signers.
    pub fn key(&self, name: &str) -> (String, String) {
        let file = self.beside(name).to_str().unwrap().to_owned();
        let made = self.program("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &file]).status();
        assert!(made.unwrap().success());
        let line = format!("{name}@example.com {}", fs::read_to_string(format!("{file}.pub")).unwrap());
        (file, line)
    }

    pub fn allow(&self, signers: &str) {
        self.write(self.state().join("allowed_signers"), signers);
    }

    /// `CODE message` for each problem of a command that must say no.
    #[track_caller]
    pub fn flaws(&self, args: &[&str]) -> Vec<String> {
        let outcome = self.run(&[args, &["--json"]].concat());
        assert_eq!((outcome.status, &outcome.reply()["valid"]), (1, &json!(false)), "{outcome}");
        column(&outcome.reply()["problems"], &["code", "message"])
    }
}

pub type Member = (String, Vec<u8>);

/// Read and written from the published format, with none of the product's code.
#[derive(Clone)]
pub struct Members(pub Vec<Member>);

impl Members {
    pub fn read(file: impl AsRef<Path>) -> Self {
        let mut archive = tar::Archive::new(fs::File::open(file).unwrap());
        let members = archive.entries().unwrap().map(|entry| {
            let (mut entry, mut bytes) = (entry.unwrap(), Vec::new());
            entry.read_to_end(&mut bytes).unwrap();
            (entry.path().unwrap().to_str().unwrap().to_owned(), bytes)
        });
        Self(members.collect())
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, bytes) in &self.0 {
            let mut header = tar::Header::new_ustar();
            // `set_path` would refuse a name that leaves its folder.
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.set_entry_type(tar::EntryType::Regular);
            header.set_size(bytes.len() as u64);
            header.set_mode(0o644);
            header.set_uid(0);
            header.set_gid(0);
            header.set_mtime(0);
            header.set_cksum();
            archive.append(&header, &bytes[..]).unwrap();
        }
        archive.into_inner().unwrap()
    }

    pub fn write(&self, file: PathBuf) -> String {
        fs::write(&file, self.bytes()).unwrap();
        file.to_str().unwrap().into()
    }

    pub fn get(&mut self, name: &str) -> &mut Vec<u8> {
        &mut self.0.iter_mut().find(|(own, _)| own == name).unwrap().1
    }
}
