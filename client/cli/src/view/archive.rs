//! `export`, `verify`, `import` and `share`.

use proto::Report;
use proto::method::{
    Agreement, CommitVerification, Exported, Flaw, ImportEffect, Imported, Rerun, Signer, Verification,
};
use proto::text::count;

use super::page::{BOLD, DIM, GREEN, PLAIN, Page, RED, Tone, YELLOW, paint};
use super::words::base;
use crate::commands::{Fetched, Pushed};

pub fn exported(reply: &Exported) -> String {
    let file = reply.file.clone().unwrap_or_default();
    sent(
        reply,
        format!("Exported review {} to {}", paint(BOLD, &reply.review_id), paint(BOLD, file.display())),
    )
}

pub fn pushed(reply: &Pushed) -> String {
    let [id, remote] = [paint(BOLD, &reply.exported.review_id), paint(BOLD, &reply.remote)];
    sent(&reply.exported, format!("Pushed review {id} to {remote}, as {}", paint(PLAIN, &reply.name)))
}

fn sent(reply: &Exported, headline: String) -> String {
    let Verification { signer: signed_by, warnings, .. } = &reply.verification;
    let mut page = Page::default();
    page.line(0, headline);
    match signed_by {
        Some(_) => page.line(0, format!("Signed by {}", signer(signed_by))),
        None => {
            let note = "Unsigned: anyone can verify and read it. For their gate or `verify --commit` to accept it, \
                        add `--sign`.";
            page.prose(0, "", note)
        }
    };
    page.warnings("Warnings", warnings).finish()
}

pub fn verification(reply: &Verification) -> String {
    let mut page = Page::default();
    let Some(report) = &reply.report else {
        page.line(0, format!("{}  Nothing in this archive can be relied on.", paint(RED, "INVALID")));
        return problems(&mut page, &reply.problems).finish();
    };
    let headline = match (&reply.rerun, reply.valid) {
        (None, _) => "The snapshot, the chain, the quotes and the report are as recomputed.",
        (Some(rerun), true) if rerun.evidence.iter().all(|one| one.agreement == Agreement::Skipped) => {
            "The archive is sound, and holds no evidence to run again."
        }
        (Some(_), true) => "The archive is sound, and its evidence gives the same results here.",
        (Some(_), false) => "The archive is sound, but running its evidence here does not confirm it.",
    };
    let verdict = if reply.valid { paint(GREEN, "VALID") } else { paint(RED, "NOT CONFIRMED") };
    page.prose(0, &format!("{verdict}  "), headline).gap();
    summary(&mut page, report, &reply.signer);
    if let Some(again) = reply.rerun.as_ref().filter(|again| !again.evidence.is_empty()) {
        rerun(&mut page, again);
    }
    problems(&mut page, &reply.problems).warnings("Warnings", &reply.warnings).finish()
}

fn summary(page: &mut Page, report: &Report, signed_by: &Option<Signer>) {
    let draft = if report.finalized { "" } else { ", not finalized" };
    let change = format!("{}, {} on {}", report.scope, count(report.files.len(), "file"), base(&report.base));
    let rows = [
        ("Review", format!("{}{draft}", paint(BOLD, &report.review_id))),
        ("Change", paint(PLAIN, change)),
        ("Signer", signer(signed_by)),
    ];
    page.table(2, rows.map(|(title, value)| vec![paint(DIM, title), value]));
    page.prose(2, &format!("{}  {}  ", paint(DIM, "Result"), report.outcome.painted()), &report.conclusion);
}

fn rerun(page: &mut Page, rerun: &Rerun) {
    let rows = rerun.evidence.iter().map(|one| {
        let agreement = match one.agreement {
            Agreement::Same => paint(GREEN, "same"),
            Agreement::Different => paint(RED, "different"),
            Agreement::NotRun => paint(RED, "not run"),
            Agreement::Skipped => paint(DIM, "had no answer"),
        };
        let here = one.now.as_ref().filter(|_| one.agreement == Agreement::Different);
        let results = here.map_or(one.recorded.clone(), |now| format!("{}; here {now}", one.recorded));
        vec![paint(PLAIN, &one.evidence_id), paint(BOLD, &one.command_id), agreement, paint(PLAIN, results)]
    });
    page.heading("Evidence, run again").table(2, rows);
    let differing = rerun.evidence.iter().filter(|one| one.agreement == Agreement::Different);
    for id in differing.filter_map(|one| one.rerun_id.as_ref()).take(1) {
        page.line(
            2,
            paint(DIM, format!("For the output: agent-review evidence show {} {id}", rerun.review_id)),
        );
    }
}

pub fn imported(reply: &Imported) -> String {
    let Some(id) = &reply.review_id else {
        return format!("{}\nNothing was imported.\n", verification(&reply.verification));
    };
    let shown = paint(BOLD, id);
    let mut page = Page::default();
    page.line(
        0,
        match reply.effect {
            ImportEffect::Updated => format!("Imported review {shown}, in place of an earlier copy"),
            ImportEffect::Unchanged => {
                format!("Review {shown} is already here, and the archive adds nothing")
            }
            _ => format!("Imported review {shown}"),
        },
    );
    page.line(0, format!("Signer: {}", signer(&reply.verification.signer)));
    page.warnings("Warnings", &reply.verification.warnings).gap();
    page.line(0, paint(DIM, format!("To read it: agent-review report {id}"))).finish()
}

pub fn fetched(reply: &Fetched) -> String {
    let (mut page, remote) = (Page::default(), paint(BOLD, &reply.remote));
    if reply.reviews.is_empty() {
        let news = match reply.known {
            0 => "no shared review",
            _ => "no review that is new to this clone; `--all` imports the others again",
        };
        return page.line(0, format!("{remote} has {news}.")).finish();
    }
    page.line(0, format!("Fetched {} from {remote}", count(reply.reviews.len(), "archive")));
    let rows = reply.reviews.iter().filter_map(|one| {
        let Imported { verification, review_id, effect } = &one.imported;
        let effect = paint(PLAIN, effect.to_string().to_lowercase());
        Some(vec![paint(BOLD, review_id.as_ref()?), effect, signer(&verification.signer)])
    });
    page.table(2, rows);
    for one in reply.reviews.iter().filter(|one| one.imported.effect == ImportEffect::Refused) {
        page.gap().line(0, format!("{} {}", paint(RED, "Refused"), paint(PLAIN, &one.name)));
        list(&mut page, &one.imported.verification.problems);
    }
    page.finish()
}

pub fn commit_verification(reply: &CommitVerification) -> String {
    let (mut page, commit) = (Page::default(), reply.commit.short());
    let deciding = reply.reviews.iter().find(|review| Some(&review.review_id) == reply.review_id.as_ref());
    match deciding {
        Some(review) => {
            let lead = format!("{}  ", review.outcome.painted());
            let said = format!("Review {} is of exactly the content of {commit}.", review.review_id);
            page.prose(0, &lead, &format!("{said} {}", review.conclusion))
        }
        None => {
            let counting = if reply.reviews.is_empty() { "" } else { " that counts" };
            let said = format!("No review{counting} is of exactly the content of {commit}.");
            page.prose(0, &format!("{}  ", paint(RED, "NOT REVIEWED")), &said)
        }
    };
    page.gap();
    for review in &reply.reviews {
        let origin = match (review.imported, &review.signer) {
            (false, _) => "made here".into(),
            (true, None) => "unsigned".into(),
            (true, signed_by) => format!("signed by {}", signer(signed_by)),
        };
        let change = paint(PLAIN, format!("{} on {}", review.scope, base(&review.base)));
        page.line(
            2,
            format!("{}  {}  {change}, {origin}", paint(BOLD, &review.review_id), review.outcome.painted()),
        );
        review.set_aside.iter().for_each(|why| _ = page.prose(4, &paint(YELLOW, "Does not count: "), why));
    }
    if deciding.is_none() {
        let next = format!(
            "Review it with `agent-review review --commit {commit}`, or try `agent-review share fetch`."
        );
        page.gap().line(0, paint(DIM, next));
    }
    page.finish()
}

fn signer(signer: &Option<Signer>) -> String {
    match signer {
        None => format!("{}, so anyone could have written it", paint(YELLOW, "nobody")),
        Some(Signer { key, principal: Some(name), .. }) => {
            format!("{} ({})", paint(GREEN, name), paint(DIM, key))
        }
        Some(Signer { key, .. }) => {
            format!("{}, {}", paint(PLAIN, key), paint(YELLOW, "not an allowed signer"))
        }
    }
}

fn problems<'a>(page: &'a mut Page, flaws: &[Flaw]) -> &'a mut Page {
    if !flaws.is_empty() {
        list(page.heading("Problems"), flaws);
    }
    page
}

fn list(page: &mut Page, flaws: &[Flaw]) {
    for Flaw { code, message } in flaws {
        // A line break in an archive's text must not begin a line of its own.
        page.prose(2, "- ", &format!("{} [{code}]", proto::text::visible(message)));
    }
}
