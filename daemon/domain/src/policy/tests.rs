use super::*;
use crate::testing::bundle;

const RULE: &str = ".agent-review/policies/money.md";

fn assembled(files: &[(&str, &str)], changed: &str) -> Policies {
    let saved = |(path, text): &(&str, &str)| Saved { path: (*path).into(), content: Ok((*text).into()) };
    assemble(&files.iter().map(saved).collect::<Vec<_>>(), &[&changed.into()], &RepoConfig::default())
}

fn shown(policies: &Policies, role: &str, changed: &str) -> Vec<String> {
    binding(policies, &Role::new(role), &[&changed.into()]).iter().map(|rule| rule.text.clone()).collect()
}

#[test]
fn a_policy_binds_by_path_and_role_however_it_was_saved() {
    let plain = "---\npaths: ['*.{py,pyi}', db/]\nroles: [security, test]\n---\nCount in cents.\n";
    let expected = assembled(&[(RULE, plain)], "a.py");
    assert_eq!(shown(&expected, "security", "src/a.py"), ["Count in cents."]);
    assert!(
        shown(&expected, "correctness", "a.py").is_empty() && shown(&expected, "test", "a.rs").is_empty()
    );

    let windows = format!("\u{FEFF}\n{plain}\n\n").replace('\n', " \r\n");
    let typed =
        "---\n\nTitle: Money\nPaths: '*.{py,pyi}, db/'\nROLES: Security, Test\n---\n\nCount in cents.";
    for saved in [&windows, typed, &plain.replace('\n', "\r")] {
        assert_eq!(assembled(&[(RULE, saved)], "a.py"), expected, "{saved:?}");
    }
    assert_eq!(digest(windows.as_bytes()), digest(plain.as_bytes()));
    assert_eq!(shown(&assembled(&[(RULE, "---\n---\nAll.\n\n---\nMore.")], "a"), "test", "a").len(), 1);
}

#[test]
fn what_cannot_be_used_is_named_with_its_cause() {
    for (path, text, cause) in [
        (RULE, "---\npaths: [a]\nText", "no closing"),
        (RULE, "---\npath: a\n---\nText", "the key `path`"),
        (RULE, "---\npaths: *.py\n---\nText", "quote patterns"),
        (RULE, "---\npaths: ['[']\n---\nText", "unclosed"),
        (RULE, "---\npaths: {a: b}\n---\nText", "must be a list"),
        (RULE, "---\nroles: [secrity]\n---\nText", "no role `secrity`"),
        (RULE, "---\nroles: [test]\n---\n", "no text"),
        (RULE, "T\0e\0", "not UTF-8"),
        (".agent-review/policies/money.txt", "Text", "`.md`"),
        (".agent-review/roles/Security.md", "Text", "already is a role"),
        (".agent-review/roles/two words.md", "Text", "a role's name"),
        (".agent-review/roles/db.md", "---\nlike: db\n---\nText", "`like` must be"),
    ] {
        let policies = assembled(&[(path, text)], "a");
        let messages: Vec<String> = warnings(&policies).map(|warning| warning.message).collect();
        assert!(matches!(&messages[..], [one] if one.contains(cause) && one.contains(path)), "{messages:?}");
        assert!(policies.roles.is_empty() && shown(&policies, "security", "a").is_empty());
    }
}

#[test]
fn a_guide_binds_its_folder_and_one_text_is_kept_once() {
    let policies = assembled(
        &[
            ("AGENTS.md", "Root."),
            ("CLAUDE.md", "Root.\r\n"),
            ("a/AGENTS.md", "Part."),
            ("a/CLAUDE.md", "@AGENTS.md\n"),
            ("b/agents.md", "Part."),
        ],
        "a/x",
    );
    assert_eq!(shown(&policies, "test", "b/deep/x"), ["Root.", "Part."]);
    assert_eq!(shown(&policies, "test", "ab/x"), ["Root."]);
}

#[test]
fn a_role_with_paths_takes_part_only_where_one_matches() {
    let files = [
        (".agent-review/Roles/DB.MD", "---\npaths: ['*.sql']\nlike: Security\n---\nGuard the schema."),
        (RULE, "---\nroles: db\n---\nNo locks."),
    ];
    let role = &assembled(&files, "up.sql").roles[0];
    assert_eq!((role.name.as_str(), role.like.as_str()), ("db", "security"));
    let elsewhere = assembled(&files, "a.py");
    assert!(elsewhere.roles.is_empty() && elsewhere.faults.is_empty());
}

#[test]
fn links_stay_inside_the_repository() {
    let target = |written: &str| link_target(&"a/CLAUDE.md".into(), written.as_bytes()).map(String::from);
    assert_eq!(target("./../docs//rules.md").as_deref(), Some("docs/rules.md"));
    assert_eq!((target("../../x"), target("/x")), (None, None));
}

#[test]
fn only_a_new_rule_for_files_that_were_read_asks_more() {
    let with = |files: &[(&str, &str)]| {
        let mut bundle = bundle();
        bundle.baseline.policies = assembled(files, "a.py");
        bundle
    };
    let then = with(&[("AGENTS.md", "One.")]);
    assert!(asks_more(&then, &with(&[("AGENTS.md", "Two.")])));
    assert!(!asks_more(&then, &with(&[("AGENTS.md", "One."), ("other/AGENTS.md", "Two.")])));
    assert!(!asks_more(&then, &with(&[])));
}

#[test]
fn a_role_with_a_new_charge_has_to_read_again() {
    let with_roles = |files: &[(&str, &str)]| {
        crate::testing::with(bundle(), |bundle| bundle.baseline.policies = assembled(files, "a.py"))
    };
    let (money, speed) = (".agent-review/roles/money.md", ".agent-review/roles/speed.md");
    let then = with_roles(&[(money, "Count.")]);
    assert!(asks_more(&then, &with_roles(&[(money, "Count twice.")])));
    assert!(!asks_more(&then, &with_roles(&[(money, "Count."), (speed, "Time it.")])));
}

#[test]
fn a_candidates_policy_is_validated_and_a_guide_is_not() {
    let is_faulty = |path: &str, text: &str| {
        fault_in(&path.into(), text.as_bytes()).is_some_and(|cause| cause.contains("no closing"))
    };
    assert!(is_faulty(RULE, "---\nText") && !is_faulty(RULE, "Text") && !is_faulty("AGENTS.md", "---\nText"));
}

#[test]
fn a_guide_that_only_includes_its_twin_adds_no_rule() {
    let rules =
        |text| shown(&assembled(&[("AGENTS.md", "Be brief."), ("CLAUDE.md", text)], "a.py"), "test", "a.py");
    assert_eq!(rules("@./AGENTS.md"), ["Be brief."]);
    assert_eq!(rules("@style.md"), ["Be brief.", "@style.md"]);
}
