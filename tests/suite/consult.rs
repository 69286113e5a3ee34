//! `consult`: advisers and their summary. The replies are scripted.

use serde_json::Value;

use crate::support::model::Say;
use crate::support::seats::scripted;

#[test]
fn advisers_answer_alone_and_one_sums_up() {
    let (repo, model) = scripted(|request| match (request.job.as_str(), request.model.as_str()) {
        ("summariser", _) => Say::text("They differ."),
        (_, "mc") => Say::refusal(400, "", "No"),
        (_, model) => Say { reasoning: "musings".into(), ..Say::text(format!("Opinion of {model}\x1b[2J")) },
    });
    repo.write("plan.md", format!("Use {}\n", crate::support::aws_key()));
    insta::assert_snapshot!(repo.run(&["consult", "Drop the table?", "--file", "plan.md", "--with", "a,b"]).text(), @r"
    Answer A, by a
      Opinion of ma<U+001B>[2J

    Answer B, by b
      Opinion of mb<U+001B>[2J

    Summary, by a
      They differ.

    Used 3,300 tokens.
    ");
    assert!(
        model
            .requests_of("adviser")
            .iter()
            .all(|request| request.text.contains("Use [REDACTED") && !request.text.contains("Opinion"))
    );
    let summing = &model.requests_of("summariser")[0].text;
    assert!(
        summing.contains("Opinion of ma")
            && summing.contains("Opinion of mb")
            && !summing.contains("musings")
    );

    let outcome = repo.at("..").run(&["consult", "Drop it?", "--json", "--with", "a,c"]);
    assert_eq!((outcome.status, &outcome.reply()["summary"]), (3, &Value::Null));
    assert_eq!(repo.error(&["consult", "Drop it?", "--with", "a"]), "UNKNOWN_MODEL");
}
