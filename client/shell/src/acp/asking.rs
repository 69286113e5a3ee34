//! Approvals and questions, as requests to the editor. One that the conversation withdraws is cancelled.

use agent_client_protocol::v1::schema::{
    CreateElicitationRequest, ElicitationAction, ElicitationContentValue, ElicitationFormMode,
    ElicitationSchema, ElicitationSessionScope, PermissionOption, PermissionOptionKind,
    RequestPermissionOutcome, RequestPermissionRequest, SessionId, SessionNotification, SessionUpdate,
    StringPropertySchema, ToolCallStatus, ToolCallUpdate, ToolCallUpdateFields,
};
use tokio::sync::oneshot::Sender;

use super::{Connection, editor, markdown};
use crate::{Approval, Consent, Question};

const ANSWER: &str = "answer";

/// Whatever is not one of the options offered is a refusal. A call that no event has announced, such as
/// the start of a repository's plugin, begins and ends here.
pub fn approve(
    connection: Connection,
    session: SessionId,
    approval: Approval,
    mut consent: Sender<Consent>,
    is_announced: bool,
) {
    let choices = choices(approval.grant.as_deref());
    let reasons = approval.reasons.iter().map(|reason| markdown::quoted(reason).into());
    let content = reasons.chain(editor::content(&approval.detail, approval.changes)).collect();
    let call = editor::tool_call(&approval.call).content(content);
    let update = {
        let (connection, session) = (connection.clone(), session.clone());
        move |update| drop(connection.send_notification(SessionNotification::new(session.clone(), update)))
    };
    if !is_announced {
        update(SessionUpdate::ToolCall(call.clone()));
    }
    let options = choices.iter().map(|(option, _)| option.clone()).collect();
    let request = connection.send_request(RequestPermissionRequest::new(session, call.into(), options));
    tokio::task::spawn_local(async move {
        let outcome = tokio::select! {
            reply = request.block_task() => reply.ok().map(|reply| reply.outcome),
            () = consent.closed() => None,
        };
        let chosen = match outcome {
            Some(RequestPermissionOutcome::Selected(selected)) => {
                choices.iter().find(|(option, _)| option.option_id == selected.option_id)
            }
            _ => None,
        };
        let given = chosen.map_or(Consent::No, |(_, consent)| *consent);
        let is_allowed = consent.send(given).is_ok() && matches!(given, Consent::Once | Consent::Always);
        let status = match (is_announced, is_allowed) {
            (true, true) => ToolCallStatus::InProgress,
            (true, false) => return,
            (false, true) => ToolCallStatus::Completed,
            (false, false) => ToolCallStatus::Failed,
        };
        let fields = ToolCallUpdateFields::new().status(status);
        update(SessionUpdate::ToolCallUpdate(ToolCallUpdate::new(approval.call.id, fields)));
    });
}

fn choices(grant: Option<&str>) -> Vec<(PermissionOption, Consent)> {
    use PermissionOptionKind::{AllowAlways, AllowOnce, RejectAlways, RejectOnce};
    let lasting = |verb| grant.map(|grant| format!("{verb} {} in this conversation", markdown::label(grant)));
    let all = [
        ("once", Some("Allow once".into()), AllowOnce, Consent::Once),
        ("always", lasting("Allow"), AllowAlways, Consent::Always),
        ("no", Some("Refuse".into()), RejectOnce, Consent::No),
        ("never", lasting("Refuse"), RejectAlways, Consent::Never),
    ];
    all.into_iter()
        .filter_map(|(id, name, kind, consent)| Some((PermissionOption::new(id, name?, kind), consent)))
        .collect()
}

/// The field is free text, since a question's options are only suggestions.
pub fn ask(connection: &Connection, session: SessionId, question: Question, mut answer: Sender<String>) {
    let schema = ElicitationSchema::new().property(ANSWER, StringPropertySchema::new().title("Answer"), true);
    let form = ElicitationFormMode::new(ElicitationSessionScope::new(session), schema);
    let message = wording(&question).lines().map(markdown::label).collect::<Vec<_>>().join("\n");
    let request = connection.send_request(CreateElicitationRequest::new(form, message));
    tokio::task::spawn_local(async move {
        let reply = tokio::select! {
            reply = request.block_task() => reply,
            () = answer.closed() => return,
        };
        if let Ok(ElicitationAction::Accept(accepted)) = reply.map(|reply| reply.action)
            && let Some(ElicitationContentValue::String(text)) =
                accepted.content.unwrap_or_default().remove(ANSWER)
        {
            let _ = answer.send(text);
        }
    });
}

pub fn wording(question: &Question) -> String {
    match question.options.as_slice() {
        [] => question.text.clone(),
        options => format!("{}\nSuggested: {}", question.text, options.join("; ")),
    }
}
