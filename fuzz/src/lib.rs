//! What the targets share. Private modules are included by path, so that no crate has to export them.

#[path = "../../daemon/adapters/src/archives/container.rs"]
pub mod container;
pub mod json;

use std::sync::LazyLock;

use domain::archive::{Flaws, Member, Sound, verify};
use domain::{classify, digest};
use proto::{Bundle, ChangedFile, FileStatus, FileVersion, Hunk, Mode, Problem, RepoPath};

pub static MEMBERS: LazyLock<Vec<Member>> = LazyLock::new(|| {
    let archive = include_bytes!("../../tests/suite/samples/format-1/review.tar");
    container::read(&archive[..], archive.len() as u64, &mut Flaws::default()).unwrap().unwrap()
});

/// A finished review, with findings and evidence.
pub static SAMPLE: LazyLock<Sound> = LazyLock::new(|| verify(&MEMBERS, &mut Flaws::default()).unwrap());

/// An input's parts, between lines of `%%`. Missing ones are empty.
pub fn parts<const N: usize>(mut input: &[u8]) -> [&[u8]; N] {
    std::array::from_fn(|_| {
        let end = input.windows(4).position(|window| window == b"\n%%\n");
        let (part, rest) = end.map_or((input, &[][..]), |end| (&input[..end], &input[end + 4..]));
        input = rest;
        part
    })
}

pub fn text_parts<const N: usize>(input: &[u8]) -> [String; N] {
    parts(input).map(|part| String::from_utf8_lossy(part).into_owned())
}

/// Of one file whose every line changed.
pub fn bundle(path: RepoPath, base: &[u8], candidate: &[u8]) -> Bundle {
    let old = SAMPLE.bundle.files[0].base.clone().unwrap();
    let [before, after] = [base, candidate].map(|bytes| classify::Content { mode: Mode::File, bytes });
    let version = |bytes: &[u8]| FileVersion {
        digest: digest::of_bytes(bytes),
        size: bytes.len() as u64,
        ..old.clone()
    };
    let [removed, added] =
        [base, candidate].map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').count());
    let file = ChangedFile {
        kind: classify::kind(&path, Some(before), Some(after), &Default::default()),
        path,
        status: FileStatus::Modified,
        old_path: None,
        base: Some(version(base)),
        candidate: Some(version(candidate)),
        hunks: vec![Hunk { base_line: 1, removed, candidate_line: 1, added }],
    };
    Bundle { files: vec![file], impact: None, diagnostics: vec![], ..(*SAMPLE.bundle).clone() }
}

/// Bad input gets a code of its own, a cause and a hint, and is not echoed at any length.
pub fn check_problem(problem: &Problem) {
    assert!(problem.code != proto::Code::INTERNAL && !problem.hint.is_empty(), "{problem:?}");
    assert!((1..=1_000).contains(&problem.message.chars().count()), "{problem:?}");
}
