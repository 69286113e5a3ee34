//! Turns the trusted commit's Markdown into policies and extra roles, and says which bind a change.

mod document;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashSet};

use proto::text::{shorten, some_of};
use proto::{
    Bundle, CONFIG_FILE, CONFIG_FOLDER, Digest, ExtraRole, Policies, Policy, PolicyFault, RepoConfig,
    RepoPath, Role, Warning, WarningCode,
};

use self::document::Document;
use crate::patterns::Patterns;
use crate::request::is_identifier;
use crate::{digest, roles};

/// In the order in which they are read, and so kept where there are too many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Role,
    Policy,
    /// An `AGENTS.md` or a `CLAUDE.md`.
    Guide,
}

/// A file of the trusted commit, with links followed; or why it could not be read.
pub struct Saved {
    pub path: RepoPath,
    pub content: Result<Vec<u8>, String>,
}

pub fn kind(path: &RepoPath) -> Option<Kind> {
    let (lowered, name) = (path.text().to_lowercase(), path.file_name().to_lowercase());
    let mut parts = lowered.split('/');
    match (parts.next(), parts.next()) {
        _ if name.starts_with('.') => None,
        (Some(CONFIG_FOLDER), Some("roles")) => (name != "readme.md").then_some(Kind::Role),
        (Some(CONFIG_FOLDER), Some("policies")) => Some(Kind::Policy),
        _ => is_guide_name(name.as_bytes()).then_some(Kind::Guide),
    }
}

pub fn is_guide_name(name: &[u8]) -> bool {
    name.eq_ignore_ascii_case(b"AGENTS.md") || name.eq_ignore_ascii_case(b"CLAUDE.md")
}

/// Every folder above one of the paths, the root included.
pub fn folders_above<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> BTreeSet<RepoPath> {
    let mut folders = BTreeSet::from([RepoPath::default()]);
    for path in paths {
        for folder in path.ancestors().skip(1) {
            if !folders.insert(folder) {
                break;
            }
        }
    }
    folders
}

/// Where a symbolic link leads. Absent if that is outside the repository.
pub fn link_target(link: &RepoPath, written: &[u8]) -> Option<RepoPath> {
    let start = link.parent().filter(|_| !written.starts_with(b"/"))?;
    written.split(|&byte| byte == b'/').try_fold(start, |path, part| match part {
        b".." => path.parent(),
        b"." => Some(path),
        _ => Some(path.join(part)),
    })
}

/// The same however the file was saved.
pub fn digest(bytes: &[u8]) -> Digest {
    proto::saved::text(bytes)
        .map_or_else(|_| digest::of_bytes(bytes), |text| digest::of_bytes(document::tidied(&text)))
}

/// All but `sources`, which only the reader of the files knows. `files` are sorted by kind, then by depth.
pub fn assemble(files: &[Saved], changed: &[&RepoPath], config: &RepoConfig) -> Policies {
    let mut policies = Policies::default();
    let mut defined: Vec<Role> = roles::built_in().collect();
    for Saved { path, content } in files {
        let added = content.as_ref().map_err(String::clone).and_then(|bytes| match kind(path) {
            Some(Kind::Role) => {
                let role = role(path, bytes, &defined)?;
                defined.push(role.name.clone());
                policies.roles.extend(matches_any(&role.paths, changed).then_some(role));
                Ok(())
            }
            Some(Kind::Policy) => {
                let rule = rule(path, bytes)?;
                let known = check_roles(&rule.roles, &defined);
                policies.rules.push(rule);
                known.map_err(|cause| format!("it is shown to no role {cause}"))
            }
            _ => document::text(bytes).map(|text| add_guide(&mut policies.rules, path, text)),
        });
        policies.faults.extend(added.err().map(|cause| PolicyFault { source: path.clone(), cause }));
    }
    let commands = config.custom_packs.values().flat_map(|pack| &pack.commands);
    for command in commands.chain(&config.evidence.commands) {
        if let Err(cause) = check_roles(&command.roles, &defined) {
            let cause = format!("the result of `{}` is shown to no role {cause}", command.id);
            policies.faults.push(PolicyFault { source: CONFIG_FILE.into(), cause });
        }
    }
    policies
}

/// What is wrong with a candidate's policy or role, as far as the one file tells.
pub fn fault_in(path: &RepoPath, bytes: &[u8]) -> Option<String> {
    match kind(path)? {
        Kind::Role => role(path, bytes, &roles::built_in().collect::<Vec<_>>()).err(),
        Kind::Policy => rule(path, bytes).err(),
        Kind::Guide => None,
    }
}

pub fn warnings(policies: &Policies) -> impl Iterator<Item = Warning> {
    // Thousands of files may be past the limit on their number, all with one cause.
    policies.faults.chunk_by(|a, b| a.cause == b.cause).map(|alike| {
        let sources = some_of(alike.iter().map(|fault| &fault.source));
        let message = format!("The trusted {sources} cannot be used as written: {}.", alike[0].cause);
        Warning::new(WarningCode::POLICY_NOT_USED, message)
    })
}

/// The policies that a role must apply to a change of these paths.
pub fn binding<'a>(policies: &'a Policies, role: &Role, changed: &[&RepoPath]) -> Vec<&'a Policy> {
    let folders = folders_above(changed.iter().copied());
    let binds = |rule: &&Policy| {
        (rule.roles.is_empty() || rule.roles.contains(role))
            && (rule.folders.is_empty() || rule.folders.iter().any(|folder| folders.contains(folder)))
            && matches_any(&rule.paths, changed)
    };
    policies.rules.iter().filter(binds).collect()
}

/// Whether the files of the review `then` are now under a rule or a charge that they were not read against.
pub fn asks_more(then: &Bundle, now: &Bundle) -> bool {
    let (old, new) = (&then.baseline.policies, &now.baseline.policies);
    let read: Vec<&RepoPath> = then.files.iter().flat_map(|file| [&file.path, file.base_path()]).collect();
    let has_new_rule = |role: &Role| {
        let applied: HashSet<_> =
            binding(old, role, &read).into_iter().map(|rule| (&rule.text, &rule.paths)).collect();
        binding(new, role, &read).into_iter().any(|rule| !applied.contains(&(&rule.text, &rule.paths)))
    };
    let has_new_charge =
        |role: &ExtraRole| old.roles.iter().any(|was| was.name == role.name && was.charge != role.charge);
    old != new && (then.roles.iter().any(has_new_rule) || new.roles.iter().any(has_new_charge))
}

fn matches_any(patterns: &[String], paths: &[&RepoPath]) -> bool {
    patterns.is_empty() || {
        let patterns = Patterns::validated(patterns);
        paths.iter().any(|path| patterns.matches(path))
    }
}

fn check_roles(named: &[Role], defined: &[Role]) -> Result<(), String> {
    let is_defined = |name: &&Role| defined.iter().any(|role| roles::is_same(role, name));
    named.iter().find(|name| !is_defined(name)).map_or(Ok(()), |name| {
        Err(format!("`{}`, since the roles are {}", shorten(name.as_str(), 40), some_of(defined)))
    })
}

fn stem(path: &RepoPath) -> Result<String, String> {
    let name = path.file_name().to_lowercase();
    let stem = name.strip_suffix(".md").or_else(|| name.strip_suffix(".markdown"));
    stem.map(String::from).ok_or_else(|| "its name does not end in `.md`".into())
}

fn rule(path: &RepoPath, bytes: &[u8]) -> Result<Policy, String> {
    stem(path)?;
    let document = Document::parse(bytes, ["paths", "roles"])?;
    let (paths, roles) = (document.paths()?, document.roles("roles")?);
    Ok(Policy { source: path.clone(), paths, folders: Vec::new(), roles, text: document.body })
}

fn role(path: &RepoPath, bytes: &[u8], defined: &[Role]) -> Result<ExtraRole, String> {
    let name = Role::new(stem(path)?);
    if !is_identifier(name.as_str()) {
        return Err("a role's name is made of letters, digits, `.`, `_` and `-`".into());
    }
    if defined.contains(&name) {
        return Err(format!("there already is a role `{name}`; a policy can add to it"));
    }
    let document = Document::parse(bytes, ["paths", "like"])?;
    let like = match &document.roles("like")?[..] {
        [] => Role::new(roles::DEFAULT_LIKENESS),
        [like] if roles::viewpoint(like).is_some() => like.clone(),
        _ => return Err(format!("`like` must be one of {}", some_of(roles::built_in()))),
    };
    Ok(ExtraRole { name, paths: document.paths()?, like, charge: document.body })
}

/// A text that stands in several guides is kept once, for all their folders. The shallowest comes first.
fn add_guide(rules: &mut Vec<Policy>, path: &RepoPath, text: String) {
    let only_includes_its_twin =
        text.strip_prefix('@').is_some_and(|name| is_guide_name(name.trim_start_matches("./").as_bytes()));
    if text.is_empty() || only_includes_its_twin {
        return;
    }
    let folders: Vec<RepoPath> = path.parent().into_iter().filter(|f| !f.as_bytes().is_empty()).collect();
    match rules.iter_mut().find(|rule| rule.text == text && rule.paths.is_empty() && rule.roles.is_empty()) {
        Some(twin) if twin.folders.is_empty() || twin.folders.iter().any(|folder| path.is_within(folder)) => {
        }
        Some(twin) => twin.folders.extend(folders),
        None => {
            rules.push(Policy { source: path.clone(), paths: Vec::new(), folders, roles: Vec::new(), text });
        }
    }
}
