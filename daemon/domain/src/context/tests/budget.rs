use std::num::NonZeroU32;

use SectionKind::{Callers, Diff, Omitted};

use super::*;

#[test]
fn a_small_diff_stays_within_16_kb_however_many_callers_it_has() {
    let mut scene = cart(80);
    scene.edit(
        "notes.py",
        "",
        &(0..40).map(|n| format!("setting_{n} = 'a value of the usual length'\n")).collect::<String>(),
    );
    add_callers(&mut scene, 500);
    for role in ["correctness", "security", "architecture", "test"] {
        let sizes =
            scene.pages(role).into_iter().map(|page| serde_json::to_string(&page.sections).unwrap().len());
        let total: usize = sizes.map(|sections| sections + 450).sum();
        assert!(total <= 16_000, "{role}: {total}");
    }
    assert!(scene.text("correctness", Diff).contains("step_2 "));
    assert!(scene.text("correctness", Callers).contains("def buy_4("));
}

#[test]
fn a_budget_trims_neither_hunks_nor_the_first_five_callers_and_says_what_it_left_out() {
    let mut scene = cart(30);
    add_callers(&mut scene, 12);
    scene.bundle.baseline.config.context.budget_bytes = NonZeroU32::new(1);
    scene.impact().blind_spots.push(Warning::new(WarningCode::LANGUAGE_NOT_INDEXED, "Not known: a.zig."));

    let diff = scene.text("correctness", Diff);
    assert!(diff.contains("30 +     return new") && !diff.contains("def total"));
    assert_eq!(scene.text("correctness", Callers).matches("def buy_").count(), 5);
    let omitted = scene.text("correctness", Omitted);
    for expected in ["around: total (cart.py:1).", "CALLERS: buy_5 (shop/buy_5.py:12)", "and 2 more", "a.zig"]
    {
        assert!(omitted.contains(expected), "{omitted}");
    }
}

#[test]
fn bare_name_matches_do_not_fill_the_budget() {
    let mut scene = cart(5);
    add_callers(&mut scene, 8);
    scene.impact().possible_callers = std::mem::take(&mut scene.impact().callers);
    assert_eq!(scene.text("correctness", Callers).matches("may call").count(), 5);
    assert!(scene.text("correctness", Omitted).contains("buy_7"));
}

#[test]
fn a_file_needs_only_the_pages_that_hold_its_changes() {
    let mut scene = cart(600);
    add_callers(&mut scene, 100);
    scene.bundle.baseline.config.context.budget_bytes = NonZeroU32::new(1 << 20);
    let pages = scene.pages("correctness");
    let needed = pages.iter().filter(|page| !page.parts.is_empty());
    let texts: Vec<String> = needed.map(|page| serde_json::to_string(&page.sections).unwrap()).collect();
    assert!(pages.len() > 8 && texts.len() == 2, "{} of {}", texts.len(), pages.len());
    assert!(texts[0].contains("MODIFIED cart.py") && texts[1].contains("return new"));
    assert!(
        pages
            .iter()
            .flat_map(|page| &page.parts)
            .all(|part| part.path == "cart.py".into() && part.parts == 2)
    );
}

#[test]
fn a_carried_file_has_no_surroundings() {
    let mut scene = cart(30);
    add_callers(&mut scene, 1);
    scene.edit("other.py", "a\n", "b\n");
    let role = Role::new("correctness");
    scene.bundle.since = Some(Since {
        work: vec![],
        ruling: None,
        review_id: ReviewId::new("earlier"),
        chain_hash: digest::of_bytes(""),
        roles: vec![CarriedRole {
            role,
            unchanged: vec!["cart.py".into()],
            revised: vec![],
            submitted: false,
        }],
        revisions: vec![],
        reverted: vec![],
        findings: vec![],
        lapsed: vec![],
        criteria: vec![],
        open_questions: vec![],
    });
    let all = format!("{:?}", scene.pages("correctness"));
    assert!(all.contains("1 + b") && !all.contains("total") && !all.contains("buy_0"), "{all}");
}

#[test]
fn links_to_lines_and_files_that_are_not_there_do_no_harm() {
    let mut scene = cart(5);
    scene.function("cart.py", "beyond", [0, usize::MAX]);
    let links = vec![link("gone.py", "f", 0, [9, 0]), link("cart.py", "g", usize::MAX, [0, usize::MAX])];
    (scene.impact().callers, scene.impact().callees) = (links.clone(), links);
    for role in ["security", "architecture", "test"] {
        assert!(scene.text(role, Diff).contains("return new"));
    }
    assert!(scene.text("correctness", Callers).contains("could not be read"));
}

#[test]
fn five_thousand_files_are_all_served_within_a_bounded_budget() {
    let mut scene = Scene::new();
    for n in 0..5_000 {
        let (path, head) = (format!("m{n:04}.py"), format!("def f{n}():\n{}", "    step()\n".repeat(9)));
        scene.edit(&path, &format!("{head}    pass\n"), &format!("{head}    eval(x)\n"));
        scene.function(&path, "f", [1, 11]);
    }
    for role in ["correctness", "security"] {
        let pages = scene.pages(role);
        assert_eq!(pages.iter().flat_map(|page| &page.parts).filter(|part| part.part == 1).count(), 5_000);
        assert!(pages.last().unwrap().sections.last().unwrap().text.contains("budget of 200000 bytes"));
    }
}
