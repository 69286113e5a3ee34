//! The limits that several crates share, each set above real use. `docs/limits.md` has them all, for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One RPC request, and so one submission or requirement file.
pub const REQUEST_BYTES: usize = 4 * MIB;
/// One configuration file, or file of allowed signers.
pub const CONFIG_BYTES: usize = 256 * KIB;
/// A model's `keyFile`.
pub const KEY_BYTES: usize = 64 * KIB;
/// A host's settings file, or a Git hook, that `setup` edits.
pub const HOST_FILE_BYTES: u64 = 32 * MIB as u64;

/// Brackets and parts of keys together, in a manifest or a host's settings.
pub const TOML_LEVELS: usize = 128;

/// Changed files in one review.
pub const CHANGED_FILES: usize = 50_000;
/// One changed file.
pub const FILE_BYTES: u64 = 512 * MIB as u64;
/// A text file that is diffed, served and searched. A larger one is a named gap.
pub const TEXT_BYTES: u64 = 8 * MIB as u64;
/// A file returned whole by `read`.
pub const READ_BYTES: u64 = 64 * MIB as u64;

/// A source file that the code index reads. A larger one is a named gap.
pub const INDEXED_FILE_BYTES: u64 = MIB as u64;
/// Source that one review adds to the index of names. The next review goes on from there.
pub const SCANNED_BYTES: u64 = 96 * MIB as u64;
/// Source that one review searches for callers, beside the changed files.
pub const SEARCHED_BYTES: u64 = 16 * MIB as u64;
/// Callers that an impact lists. More are counted.
pub const CALLERS: usize = 5_000;
/// One policy, role or `AGENTS.md`.
pub const POLICY_BYTES: usize = 64 * KIB;
/// Policies and roles together.
pub const POLICIES: usize = 200;
/// The file of committed dismissals.
pub const DISMISSALS_BYTES: usize = MIB;
/// Results in one SARIF file, which is as many as GitHub shows. More are counted.
pub const SARIF_RESULTS: usize = 5_000;
/// Their JSON. GitHub takes 10 MB, compressed.
pub const SARIF_RESULT_BYTES: usize = 8 * MIB;
/// One list of a job's summary. More items are counted.
pub const SUMMARY_ITEMS: usize = 50;
pub const SUMMARY_LIST_BYTES: usize = 96 * KIB;

pub const REQUIREMENT_CHARS: usize = 64_000;
pub const CRITERIA: usize = 200;
pub const CRITERION_CHARS: usize = 2_000;

/// Findings, verdicts or open questions in one submission.
pub const SUBMISSION_ITEMS: usize = 500;
pub const FINDING_ID_CHARS: usize = 80;
pub const TITLE_CHARS: usize = 200;
/// A description, suggestion, quote, reason or question.
pub const PROSE_CHARS: usize = 8_000;

/// The JSON of one page of context, lines or matches. Some MCP hosts cut a reply at about 12 KB.
pub const PAGE_BYTES: usize = 8_000;
/// One page of a file's diff, and what is shown of each of its lines.
pub const DIFF_PAGE_LINES: usize = 1_000;
pub const DIFF_LINE_CHARS: usize = 2_000;
/// The diffs that one HTML report holds. It counts the files that it leaves out.
pub const HTML_DIFF_FILES: usize = 300;
pub const HTML_DIFF_LINES: usize = 10_000;

/// What is kept of each end of a command's stdout and stderr.
pub const OUTPUT_END_BYTES: usize = 32 * KIB;
/// The output of one stream, or all the report files of one run, that a parser reads.
pub const PARSED_BYTES: usize = 64 * MIB;
/// What is streamed of one piece of evidence while it runs.
pub const STREAMED_BYTES: usize = MIB;
/// Tests or diagnostics that one piece of evidence lists. More are counted.
pub const BLAMED_ITEMS: usize = 200;
pub const REPRODUCTION_BYTES: usize = 256 * KIB;
/// The bytes of one reply of a model, or the output of a host.
pub const REPLY_BYTES: usize = 16 * MIB;
/// A model's replies in one conversation.
pub const TURNS: usize = 40;
/// Evidence waiting or running, across all reviews.
pub const QUEUE_LENGTH: usize = 1_000;
pub const COMMAND_SECONDS: u64 = 24 * 60 * 60;
/// Commands on the live tree, across all shells.
pub const JOBS: usize = 64;
/// What one reading of a job's output gives of its head, and of its tail.
pub const JOB_HEAD_BYTES: usize = 8 * KIB;
pub const JOB_TAIL_BYTES: usize = 16 * KIB;
/// Spans that wait to be sent. More are dropped.
pub const WAITING_SPANS: usize = 4_096;
/// A shell command that the guard reads. It asks about a longer one.
pub const GUARDED_BYTES: usize = 256 * KIB;
/// How often the gate blocks one task.
pub const GATE_ROUNDS: u32 = 2;
/// The longest that `gate.waitSeconds` may be.
pub const GATE_WAIT_SECONDS: u32 = 540;
/// What `setup` tells a host to allow the hook at delivery.
pub const GATE_HOOK_SECONDS: u32 = 600;
/// And at any other moment.
pub const GATE_EVENT_SECONDS: u32 = 30;
/// One event of a host, with its tool's input and result.
pub const HOOK_INPUT_BYTES: u64 = 256 * MIB as u64;
/// What a hook passes on of the paths of one call, of a to-do list and of a prompt.
pub const HOOK_PATHS_BYTES: usize = 512 * KIB;
pub const HOOK_TODOS: usize = 200;
pub const GOAL_CHARS: usize = 4_000;
pub const BRIEF_BYTES: usize = 2_000;
/// A waiver's reason, or an entry of the memory.
pub const MEMORY_CHARS: usize = 1_000;
/// One archive, which is checked in memory.
pub const ARCHIVE_BYTES: u64 = 1024 * MIB as u64;
pub const ARCHIVE_MEMBERS: usize = 200_000;
/// Its manifest, bundle, events or report.
pub const ARCHIVE_JSON_BYTES: u64 = 64 * MIB as u64;
/// What checking it reads: a file once for each change and finding that names it, and more for a long finding.
pub const ARCHIVE_EXPANDED_BYTES: u64 = 2048 * MIB as u64;
pub const ARCHIVE_EVENTS: usize = 100_000;
pub const ARCHIVE_FINDINGS: usize = 10_000;
pub const ARCHIVE_FINDINGS_IN_FILE: usize = 2_000;
pub const ARCHIVE_EVIDENCE: usize = 2_000;
pub const ARCHIVE_PATH_BYTES: usize = 8 * KIB;
pub const SIGNATURE_BYTES: u64 = 64 * KIB as u64;
/// The longest that one call waits for evidence or events.
pub const WAIT_MS: u64 = 60_000;
