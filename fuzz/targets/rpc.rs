//! Input: a call's parameters, which every method reads, and a path or an id as a caller typed it.
#![no_main]

use fuzz::{SAMPLE, check_problem};
use proto::method::*;
use proto::{RepoPath, Result, parse_arguments};
use serde_json::{Value, json};

/// What is read means the same when it is sent again.
fn check<M: Method>(params: &Value) -> Result<()> {
    let sent = json!(parse_arguments::<M>(params)?);
    assert_eq!(json!(parse_arguments::<M>(&sent).unwrap()), sent, "{}", M::NAME);
    Ok(())
}

macro_rules! checks {
    ($($method:ident)*) => { [$(check::<$method>),*] };
}

const CHECKS: [fn(&Value) -> Result<()>; ALL.len()] = checks! {
    Discover Handshake Stop BackUp Collect Examine ListEvents Subscribe Prepare GetPrepared ListReviews
    Compare GetBundle GetImpact GetContext Submit GetStatus GetDrift Finalize GetReport Render Judge
    DraftDismissals GetStats ReadFile ReadLines ReadDiff Search FindSymbol FindLiveSymbol ListCommands
    RunEvidence RunChecks AwaitEvidence GetQueue CancelEvidence GetModels GetShell ChooseModel ReportCall
    BeginWork RecordWork Rule StartJob AwaitJob ListJobs CancelJob AddSpans ProposeFix GetFix ConfirmFix Guard
    BeginTask BeforeTool AfterTool AdvanceGate Waive GetBrief ListMemory AddMemory CloseMemory Evolve Export
    Verify PrepareRerun Import VerifyCommit InspectProject ShowTrust GrantTrust RevokeTrust
};

fn check_path(path: RepoPath) {
    let Some(inside) = path.normalized() else { return };
    assert_eq!(RepoPath::from(&*inside.text()), inside);
    assert!(inside == RepoPath::default() || inside.parts().all(|part| !matches!(part, b"" | b"." | b"..")));
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

/// Otherwise some method would only ever be seen to refuse.
fn check_seeds() {
    let [most, memory] = [include_str!("../seeds/rpc/most-methods"), include_str!("../seeds/rpc/memory")]
        .map(|seed| serde_json::from_str(seed).unwrap());
    for (check, method) in CHECKS.iter().zip(ALL) {
        check(&memory).or_else(|_| check(&most)).expect(method.name);
    }
}

libfuzzer_sys::fuzz_target!(init: check_seeds(), |input: &[u8]| {
    let [params, bytes] = fuzz::parts(input);
    if let Ok(params @ Value::Object(_)) = serde_json::from_slice(params) {
        CHECKS.iter().filter_map(|check| check(&params).err()).for_each(|problem| check_problem(&problem));
        let request = parse_arguments(&params).and_then(|params| domain::request::from_params(&params));
        [parse_arguments::<Caller>(&params).err(), request.err()].iter().flatten().for_each(check_problem);
    }
    let typed = String::from_utf8_lossy(bytes);
    check_path(RepoPath::from_bytes(bytes));
    check_path(RepoPath::from(&*typed));
    let problems = [
        SAMPLE.review.resolve_finding(&typed, None).err(),
        SAMPLE.review.resolve_evidence(&typed, None).err(),
        domain::review::resolve_role(&SAMPLE.bundle, &typed).err(),
    ];
    problems.iter().flatten().for_each(check_problem);
});
