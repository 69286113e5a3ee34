//! A changed file's two sides as one sequence of lines.

use proto::Hunk;

/// A line's number in the base and in the candidate.
pub type Numbers = (Option<usize>, Option<usize>);

/// Every changed line, and the unchanged ones within `margin` of a change.
pub fn lines(hunks: &[Hunk], candidate_lines: usize, margin: usize) -> Vec<Numbers> {
    let mut lines = Vec::new();
    let (mut base, mut candidate) = (1, 1);
    for (index, hunk) in hunks.iter().map(Some).chain([None]).enumerate() {
        let unchanged =
            hunk.map_or(candidate_lines + 1, |hunk| hunk.candidate_line).saturating_sub(candidate);
        let is_near =
            |at: &usize| (index > 0 && *at < margin) || (hunk.is_some() && unchanged - at <= margin);
        lines.extend((0..unchanged).filter(is_near).map(|at| (Some(base + at), Some(candidate + at))));
        let Some(hunk) = hunk else { break };
        (base, candidate) = (hunk.base_line + hunk.removed, hunk.candidate_line + hunk.added);
        lines.extend((hunk.base_line..base).map(|number| (Some(number), None)));
        lines.extend((hunk.candidate_line..candidate).map(|number| (None, Some(number))));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_side_keeps_its_own_numbers() {
        let hunks = [
            Hunk { base_line: 3, removed: 1, candidate_line: 3, added: 2 },
            Hunk { base_line: 8, removed: 1, candidate_line: 9, added: 0 },
        ];
        let check = |margin, expected: &str| {
            let shown = |number: Option<usize>| number.map(|number| number.to_string()).unwrap_or_default();
            let pairs =
                lines(&hunks, 10, margin).into_iter().map(|(a, b)| format!("{}/{}", shown(a), shown(b)));
            assert_eq!(pairs.collect::<Vec<_>>().join(" "), expected);
        };
        check(0, "3/ /3 /4 8/");
        check(1, "2/2 3/ /3 /4 4/5 7/8 8/ 9/9");
        check(usize::MAX, "1/1 2/2 3/ /3 /4 4/5 5/6 6/7 7/8 8/ 9/9 10/10");
    }
}
