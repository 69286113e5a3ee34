//! An archive's members, their order, and the manifest that lists them.

use std::collections::{HashMap, HashSet};

use proto::limits::{ARCHIVE_JSON_BYTES, FILE_BYTES, SIGNATURE_BYTES};
use proto::method::FlawCode;
use proto::{Digest, Report, ReviewId};
use serde::{Deserialize, Serialize};

use super::Flaws;
use super::objects::Kind;
use crate::chain::Sealed;
use crate::digest;

const FORMAT: &str = "agent-review/archive/1";

pub const MANIFEST: &str = "manifest.json";
pub const SIGNATURE: &str = "manifest.sig";
pub const BUNDLE: &str = "bundle.json";
pub const EVENTS: &str = "events.jsonl";
pub const REPORT: &str = "report.json";
/// In their order. The objects follow, sorted by name.
const DOCUMENTS: [&str; 5] = [MANIFEST, SIGNATURE, BUNDLE, EVENTS, REPORT];

#[derive(Debug, Clone)]
pub struct Member {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Member {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: bytes.into() }
    }

    pub fn find<'a>(members: &'a [Self], name: &str) -> Option<&'a [u8]> {
        members.iter().find(|member| member.name == name).map(|member| &member.bytes[..])
    }

    fn place(&self) -> (usize, &str) {
        (DOCUMENTS.iter().position(|name| *name == self.name).unwrap_or(DOCUMENTS.len()), &self.name)
    }

    fn listing(&self) -> Listed {
        Listed { name: self.name.clone(), size: self.bytes.len(), digest: digest::of_bytes(&self.bytes) }
    }
}

/// What a signature covers.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    format: String,
    pub review_id: ReviewId,
    /// All but the manifest and the signature.
    members: Vec<Listed>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Listed {
    name: String,
    size: usize,
    digest: Digest,
}

pub fn size_limit(name: &str) -> u64 {
    match name {
        SIGNATURE => SIGNATURE_BYTES,
        _ if DOCUMENTS.contains(&name) => ARCHIVE_JSON_BYTES,
        _ => FILE_BYTES,
    }
}

/// The members of an unsigned archive, the manifest first.
pub fn assemble(bundle: &str, events: &[Sealed], report: &Report, objects: Vec<Member>) -> Vec<Member> {
    let lines: String = events.iter().flat_map(|event| [&event.text, "\n"]).collect();
    let mut members = vec![
        Member::new(BUNDLE, bundle),
        Member::new(EVENTS, lines),
        Member::new(REPORT, digest::canonical(report)),
    ];
    members.extend(objects);
    members.sort_by(|a, b| a.place().cmp(&b.place()));
    let manifest = Manifest {
        format: FORMAT.into(),
        review_id: report.review_id.clone(),
        members: members.iter().map(Member::listing).collect(),
    };
    members.insert(0, Member::new(MANIFEST, digest::canonical(&manifest)));
    members
}

pub fn text<'a>(members: &'a [Member], name: &str, flaws: &mut Flaws) -> Option<&'a str> {
    match Member::find(members, name).map(str::from_utf8) {
        Some(Ok(text)) => Some(text),
        Some(Err(_)) => flaws.stop(FlawCode::MALFORMED, format!("{name} is not UTF-8")),
        None => flaws.stop(FlawCode::MEMBERS_DIFFER, format!("the archive has no {name}")),
    }
}

impl Manifest {
    pub fn check(members: &[Member], flaws: &mut Flaws) -> Option<Self> {
        #[derive(Deserialize)]
        struct AnyVersion {
            format: String,
        }
        let text = text(members, MANIFEST, flaws)?;
        if let Some(other) = serde_json::from_str(text).ok().filter(|any: &AnyVersion| any.format != FORMAT) {
            let message = format!("this version reads `{FORMAT}`, and the format is `{}`", other.format);
            return flaws.stop(FlawCode::UNSUPPORTED, message);
        }
        let (_, manifest): (_, Self) = super::parse(text, MANIFEST, flaws)?;
        manifest.compare(members, |message| flaws.add(FlawCode::MEMBERS_DIFFER, message));
        Some(manifest)
    }

    fn compare(&self, members: &[Member], mut differ: impl FnMut(String)) {
        let mut unmet: HashMap<&str, &Listed> = self.members.iter().map(|one| (&*one.name, one)).collect();
        if unmet.len() < self.members.len() {
            differ("the manifest lists a member twice".into());
        }
        let mut seen = HashSet::new();
        for member in members {
            let name = member.name.as_str();
            let is_known = DOCUMENTS.contains(&name) || Kind::of_member(name).is_some();
            let fault = match (name, seen.insert(name)) {
                (_, false) => Some("is in the archive twice"),
                (MANIFEST | SIGNATURE, _) => None,
                _ => match unmet.remove(name) {
                    None => Some("is not in the manifest"),
                    Some(_) if !is_known => Some("is no member of this format"),
                    Some(listed) => (*listed != member.listing()).then_some("is not as the manifest has it"),
                },
            };
            fault.into_iter().for_each(|fault| differ(format!("`{name}` {fault}")));
        }
        for listed in self.members.iter().filter(|listed| unmet.contains_key(&*listed.name)) {
            differ(format!("`{}` is in the manifest, and missing from the archive", listed.name));
        }
        if let Some(pair) = members.windows(2).find(|pair| pair[0].place() > pair[1].place()) {
            differ(format!("`{}` is out of order: it belongs before `{}`", pair[1].name, pair[0].name));
        }
    }
}
