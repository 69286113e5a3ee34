//! The acceptance criteria that a requirement, or a prompt, lists.

use proto::limits::REQUIREMENT_CHARS;
use proto::text::shorten;

#[derive(Debug, Default, PartialEq)]
pub struct Requirement {
    pub text: String,
    pub criteria: Vec<String>,
}

/// Those of a prompt, which no fault of form may stop.
pub fn criteria_in(prompt: &str) -> Vec<String> {
    split_requirement(&shorten(prompt, REQUIREMENT_CHARS)).unwrap_or_default().criteria
}

/// Takes the list under a heading "Acceptance criteria" out of the text. Absent if that heading has none.
pub fn split_requirement(text: &str) -> Option<Requirement> {
    let mut requirement = Requirement::default();
    let mut in_criteria = false;
    let mut after_blank = false;
    let mut heading_depth = None;
    for line in text.lines() {
        let is_heading = line
            .split(|c: char| c.is_whitespace() || "#*_:".contains(c))
            .filter(|word| !word.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
            .eq_ignore_ascii_case("acceptance criteria");
        let depth = line.len() - line.trim_start_matches('#').len();
        let is_blank = line.trim_matches(['-', '=', ' ', '\t']).is_empty();
        let continues_item = line.starts_with([' ', '\t']) || !(after_blank || line.starts_with('#'));
        match (list_item(line), requirement.criteria.last_mut()) {
            _ if is_heading => (in_criteria, heading_depth) = (true, Some(depth)),
            _ if in_criteria && (is_blank || heading_depth.is_some_and(|own| (1..depth).contains(&own))) => {}
            (Some(item), _) if in_criteria => requirement.criteria.push(item.into()),
            (None, Some(last)) if in_criteria && continues_item => last.extend([" ", line.trim()]),
            (_, last) => {
                // A sentence may introduce the list, but after it any other text ends the section.
                in_criteria &= last.is_none() && !line.starts_with('#');
                requirement.text.extend([line, "\n"]);
            }
        }
        after_blank = is_blank;
    }
    (heading_depth.is_none() || !requirement.criteria.is_empty()).then_some(requirement)
}

/// The text of `- item`, `* [ ] item` or `1. item`.
fn list_item(line: &str) -> Option<&str> {
    let (marker, rest) = line.trim().split_once(char::is_whitespace)?;
    let is_number = marker.strip_suffix(['.', ')']).is_some_and(|digits| digits.parse::<u32>().is_ok());
    let rest = rest.trim_start();
    let unboxed = ["[ ]", "[x]", "[X]"].iter().find_map(|tick| rest.strip_prefix(tick)).unwrap_or(rest);
    (is_number || matches!(marker, "-" | "*" | "+" | "•")).then_some(unboxed.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn criteria_come_from_the_list_under_their_heading() {
        let file = "Retry charges.\r\n- not a criterion\r\n\r\n## ACCEPTANCE CRITERIA:\r\n\r\n- [ ] One key\r\n  per order\r\n\r\n\
                    2. Three tries\r\n\r\n## Notes\r\n- neither\r\n";
        let Requirement { text, criteria } = split_requirement(file).unwrap();
        assert_eq!(criteria, ["One key per order", "Three tries"]);
        assert_eq!(text, "Retry charges.\n- not a criterion\n\n## Notes\n- neither\n");
    }

    #[test]
    fn no_criterion_is_dropped_silently() {
        let grouped =
            split_requirement("## Acceptance\u{A0}criteria\n### API\n-\u{A0}One key\n### UI\n- One click\n");
        assert_eq!(grouped.unwrap().criteria, ["One key", "One click"]);
        assert_eq!(split_requirement("## Acceptance criteria\nOne key\n## Notes\n- a\n"), None);
    }
}
