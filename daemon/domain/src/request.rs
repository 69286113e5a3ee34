//! Turns what a caller typed into one canonical request, so that equal intent gives an equal hash.

use proto::limits::{CRITERIA, CRITERION_CHARS, FINDING_ID_CHARS, REQUIREMENT_CHARS};
use proto::method::Prepare;
use proto::text::shorten;
use proto::{Code, Criterion, Problem, RepoPath, Request, Result, Scope};

pub fn from_params(params: &Prepare) -> Result<Request> {
    let requirement = params.requirement.as_deref().map(tidy).filter(|text| !text.is_empty());
    let criteria = params.acceptance_criteria.iter().map(|text| tidy(text)).filter(|text| !text.is_empty());
    let criteria: Vec<Criterion> =
        criteria.zip(1..).map(|(text, number)| Criterion { id: format!("AC{number}"), text }).collect();

    within("the requirement", requirement.as_deref().map_or(0, length), REQUIREMENT_CHARS, "characters")?;
    within("the list of criteria", criteria.len(), CRITERIA, "entries")?;
    for criterion in &criteria {
        within(&criterion.id, length(&criterion.text), CRITERION_CHARS, "characters")?;
    }

    let mut paths = params.paths.iter().map(inside_repository).collect::<Result<Vec<_>>>()?;
    paths.sort();
    paths.dedup();
    if paths.first().is_some_and(|first| first.as_bytes().is_empty()) {
        paths.clear();
    }
    Ok(Request { scope: scope(params)?, paths, requirement, criteria })
}

fn scope(params: &Prepare) -> Result<Scope> {
    if params.head.is_some() && params.uncommitted {
        let message = "`head` and `uncommitted` both name the candidate";
        return Err(Problem::new(Code::INVALID_ARGUMENT, message, "leave one of them out"));
    }
    let options = [
        ("commit", params.commit.is_some(), Scope::Commit),
        ("base", params.base.is_some(), Scope::Branch),
        ("head", params.head.is_some(), Scope::Branch),
        ("uncommitted", params.uncommitted, Scope::Branch),
    ];
    let given = || options.iter().filter(|(_, given, _)| *given);
    let scope = params.scope.or(given().map(|option| option.2).next()).unwrap_or(Scope::WorkingTree);
    match given().find(|option| option.2 != scope) {
        None => Ok(scope),
        Some((name, _, needed)) => Err(Problem::new(
            Code::INVALID_ARGUMENT,
            format!("`{name}` belongs to scope `{needed}`, but the scope is `{scope}`"),
            format!("leave `{name}` out, or choose scope `{needed}`"),
        )),
    }
}

/// Whether a change to `path` passes the filters.
pub fn selects(filters: &[RepoPath], path: &RepoPath, is_deletion: bool) -> bool {
    // A file that gave way to a folder has to go, or the candidate would hold both.
    filters.is_empty()
        || filters.iter().any(|filter| path.is_within(filter) || (is_deletion && filter.is_within(path)))
}

pub fn inside_repository(path: &RepoPath) -> Result<RepoPath> {
    path.normalized().ok_or_else(|| {
        Problem::new(
            Code::PATH_OUTSIDE_SNAPSHOT,
            format!("`{}` lies outside the snapshot", shorten(&path.text(), 300)),
            "name it from the repository's root, without `..` or a leading `/`",
        )
    })
}

/// Fit to stand in `role/id`, in a table cell and on a command line.
pub fn is_identifier(text: &str) -> bool {
    text.len() <= FINDING_ID_CHARS
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-'))
}

/// Without a byte-order mark, carriage returns or space at the ends of lines.
pub(crate) fn tidy(text: &str) -> String {
    text.trim_start_matches('\u{FEFF}').trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n")
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn within(what: &str, size: usize, limit: usize, unit: &str) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    let message = format!("{what} has {size} {unit}, and the limit is {limit}");
    Err(Problem::new(Code::REQUEST_TOO_LARGE, message, "shorten it to what reviewers must check"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_a_request_was_typed_does_not_matter() {
        let request = |requirement: &str, paths: &[&str]| {
            let paths = paths.iter().map(|&path| path.into()).collect();
            from_params(&Prepare { requirement: Some(requirement.into()), paths, ..Prepare::default() })
                .unwrap()
        };
        assert_eq!(
            request("\u{FEFF}One \r\ntwo\r\n\r\n", &["./b/", "a", "b"]),
            request("One\ntwo", &["a", "b"])
        );
        assert_eq!(request(" ", &["src", "."]), from_params(&Prepare::default()).unwrap());
    }

    #[test]
    fn a_revision_implies_its_scope_and_no_other() {
        let commit = Prepare { commit: Some("HEAD".into()), ..Prepare::default() };
        assert_eq!(scope(&commit), Ok(Scope::Commit));
        assert_eq!(scope(&Prepare { uncommitted: true, ..Prepare::default() }), Ok(Scope::Branch));
        assert!(scope(&Prepare { scope: Some(Scope::Staged), ..commit.clone() }).is_err());
        assert!(scope(&Prepare { base: Some("main".into()), ..commit }).is_err());
    }

    #[test]
    fn a_request_is_refused_just_past_each_limit() {
        let is_taken = |requirement, criteria, each| {
            let (requirement, acceptance_criteria) =
                (Some("é".repeat(requirement)), vec!["é".repeat(each); criteria]);
            from_params(&Prepare { requirement, acceptance_criteria, ..Prepare::default() }).is_ok()
        };
        assert!(is_taken(REQUIREMENT_CHARS, CRITERIA, CRITERION_CHARS));
        assert!(
            !is_taken(REQUIREMENT_CHARS + 1, 1, 1)
                && !is_taken(1, CRITERIA + 1, 1)
                && !is_taken(1, 1, CRITERION_CHARS + 1)
        );
    }

    #[test]
    fn a_filter_selects_what_lies_below_it_and_the_deletion_of_a_file_in_its_way() {
        let selects = |path: &str, is_deletion| selects(&["src/lib".into()], &path.into(), is_deletion);
        assert!(
            selects("src/lib/a", false)
                && selects("src", true)
                && !selects("src", false)
                && !selects("other", true)
        );
    }
}
