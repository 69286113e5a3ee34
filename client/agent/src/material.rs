//! A role's context, fetched without counting as served, and cut into parts that fit a model's window.

use proto::method::{GetContext, GetReport};
use proto::{RepoPath, Report, Result, ReviewId, Role, Section, SectionKind};
use rpc::Client;

use crate::conversation::tokens;

pub struct Material {
    /// What every conversation needs, whichever part of the change it gets.
    essentials: Vec<Section>,
    pub pages: Vec<Page>,
}

pub struct Page {
    pub number: usize,
    sections: Vec<Section>,
    pub tokens: u64,
}

impl Page {
    /// The changed files of which it holds something.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.sections.iter().filter(|section| is_change(section)).filter_map(|section| section.path.as_ref())
    }

    pub fn has_change(&self) -> bool {
        self.files().next().is_some()
    }
}

impl Material {
    pub async fn fetch(client: &Client, review: &ReviewId, role: &Role) -> Result<Self> {
        use SectionKind::{Brief, Checks, Commands, Criteria, Earlier, Policy, Requirement};
        let (mut material, mut cursor) = (Self { essentials: Vec::new(), pages: Vec::new() }, None);
        loop {
            let page = client
                .call(GetContext {
                    review_id: Some(review.to_string()),
                    role: role.to_string(),
                    cursor,
                    peek: true,
                })
                .await?;
            let is_essential = |section: &Section| {
                matches!(section.kind, Brief | Policy | Requirement | Criteria | Earlier | Commands | Checks)
            };
            let (essentials, sections): (Vec<_>, Vec<_>) = page.sections.into_iter().partition(is_essential);
            material.essentials.extend(essentials);
            material.pages.push(Page { number: page.page, tokens: tokens(&fenced(&sections)), sections });
            cursor = page.next_cursor;
            if cursor.is_none() {
                return Ok(material);
            }
        }
    }

    /// For those who look at the findings. A resumed review's own context lacks what was read before.
    pub async fn of_whole_change(client: &Client, report: &Report) -> Result<Self> {
        let (mut review, mut since) = (report.review_id.clone(), report.since.clone());
        while let Some(earlier) = since.take() {
            let earlier =
                client.call(GetReport { review_id: Some(earlier.to_string()), as_of: None }).await.ok();
            if let Some(earlier) = earlier.filter(|earlier| earlier.snapshot_hash == report.snapshot_hash) {
                (review, since) = (earlier.review_id, earlier.since);
            }
        }
        Self::fetch(client, &review, &Role::new(proto::BUILT_IN_ROLES[0])).await
    }

    pub fn essential_tokens(&self) -> u64 {
        tokens(&fenced(&self.essentials))
    }

    /// A reviewer's prompt for some of the pages.
    pub fn prompt(&self, pages: &[Page]) -> String {
        fenced(self.essentials.iter().chain(pages.iter().flat_map(|page| &page.sections)))
    }

    /// The request, and as many of the `wanted` files' changes as fit `room` tokens. No role's instructions.
    pub fn background(&self, wanted: impl Fn(&RepoPath) -> bool, mut room: u64) -> String {
        let request = self
            .essentials
            .iter()
            .filter(|section| !matches!(section.kind, SectionKind::Brief | SectionKind::Earlier));
        let mut text = fenced(request);
        room = room.saturating_sub(tokens(&text));
        let sections = self.pages.iter().flat_map(|page| &page.sections);
        for section in
            sections.filter(|section| is_change(section) && section.path.as_ref().is_some_and(&wanted))
        {
            let Some(left) = room.checked_sub(tokens(&section.fenced())) else {
                return text + "The rest of the change does not fit here. Read what you need.\n";
            };
            (text, room) = (text + &section.fenced(), left);
        }
        text
    }
}

/// The next part and what follows it. Pages before and after the change are lists and surroundings: where the
/// whole does not fit, they give way, since no changed line may.
pub fn next_part(pages: &[Page], room: u64) -> (&[Page], &[Page]) {
    let fitting = |pages: &[Page]| {
        let totals = pages.iter().scan(0, |total, page| {
            *total += page.tokens;
            Some(*total)
        });
        totals.take_while(|total| *total <= room).count()
    };
    let first_change = pages.iter().position(Page::has_change).unwrap_or(0);
    let pages = if fitting(pages) > first_change { pages } else { &pages[first_change..] };
    let (part, rest) = pages.split_at(fitting(pages).max(1).min(pages.len()));
    (part, if rest.iter().any(Page::has_change) { rest } else { &[] })
}

fn is_change(section: &Section) -> bool {
    matches!(section.kind, SectionKind::Diff | SectionKind::Summary)
}

fn fenced<'a>(sections: impl IntoIterator<Item = &'a Section>) -> String {
    sections.into_iter().map(Section::fenced).collect()
}
