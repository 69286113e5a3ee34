// The fields of `proto` that the pages read, and what the pages hand to each other.

type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | null | undefined | ((event: Event) => void)>;

type Side = "base" | "candidate";
type Decision = "VERIFY" | "REFUTE" | "DISMISS" | "FIX";
type Place = { path: string; line?: number | null; endLine?: number; side?: Side };
type Notice = { code: string; message: string };
type FindingKey = { role: string; findingId: string };
type Problem = Notice & { hint: string };

type Judgement = {
  decision: Decision;
  reason: string;
  channel: string;
  model?: string;
  inheritedFrom?: string;
  committedIn?: string;
  fixedIn?: { reviewId: string };
};

type Finding = FindingKey & {
  status: string;
  severity: string;
  title: string;
  description: string;
  suggestion?: string;
  location: Place;
  excerpt?: { firstLine: number; lines: string[] };
  channel: string;
  model?: string;
  evidence: string[];
  judgements: Judgement[];
  carriedFrom?: string;
};

type Diagnostic = Place & { ruleId: string; level: string; message: string; commandId?: string };

type Run = {
  result: string;
  exitCode: number | null;
  durationMs: number;
  stdout: string;
  stderr: string;
  truncated: boolean;
  isolation: string;
  cause?: string;
  tests?: { passed: number; failed: number; skipped: number };
  reusedFrom?: object;
};

type EvidenceRequest = {
  evidenceId: string;
  commandId: string;
  argv: string[];
  side: Side | "both";
  finding: FindingKey | null;
  reproduction?: { path: string; content: string };
};

type Blame = {
  introducedTests: { name: string; loaded: boolean; message: string }[];
  resolvedTests: string[];
  flakyTests: string[];
  alreadyThere: number;
  unlisted: number;
  doubt?: string;
};

type Evidence = EvidenceRequest & { state: string; comparison: string | null; base?: Run; blame?: Blame } & (
    | Run
    | { result?: undefined }
  );

type ChangedFile = {
  path: string;
  status: string;
  oldPath: string | null;
  kind: string;
  additions: number;
  deletions: number;
};

type RoleCoverage = {
  role: string;
  submitted: boolean;
  filesCovered: number;
  carried?: string[];
  unread: string[];
  skipped: (string | { path: string; reason: string })[];
};

type Criterion = {
  id: string;
  text: string;
  verdict: string;
  verdicts: { role: string; verdict: string; reason: string }[];
};

type Drift = { diverged: boolean; paths: string[]; staleFindings: string[]; unknown?: string };
type Usage = { inputTokens: number; outputTokens: number; estimated: boolean };
type Work = { seat: string; subject: string; models: { name: string }[]; result: string; cause?: string; usage: Usage };
type Ruling = { verdict: string; reason: string; mustFix: string[] };

type ReviewReport = {
  reviewId: string;
  snapshotHash: string;
  contentId: string;
  chainHash: string;
  outcome: string;
  conclusion: string;
  finalized: boolean;
  revision: number;
  asOf: number;
  since?: string;
  scope: string;
  paths: string[];
  provider: string;
  requirement: string | null;
  base: { commit: string | null };
  files: ChangedFile[];
  findings: Finding[];
  duplicates?: FindingKey[][];
  diagnostics: Diagnostic[];
  checks: { commandId: string; answer: string; evidenceId: string | null }[];
  evidence: Evidence[];
  criteria: Criterion[];
  coverage: { roles: RoleCoverage[]; summarised: string[]; unreadable: string[] };
  drift: Drift | null;
  warnings: Notice[];
  blindSpots: Notice[];
  openQuestions: { role: string; text: string }[];
  panel?: Ruling;
  models?: { work: Work[] };
};

type SymbolId = { path: string; name: string };
type ChangedSymbol = SymbolId & { line: number; change: string; isTested?: boolean };
type Link = SymbolId & {
  line: number;
  symbol: SymbolId;
  confidence: string;
  inTest: boolean;
  breakage?: { cause: string; doubt?: string };
};

type Impact = {
  symbols: ChangedSymbol[];
  callers: Link[];
  possibleCallers: Link[];
  uses: Link[];
  callees: Link[];
  tests: (SymbolId & { reason: string })[];
  blindSpots: Notice[];
};

type Act =
  | { type: "PREPARED" | "COMMISSIONED" | "FINALIZED" }
  | { type: "CONTEXT_SERVED"; role: string }
  | { type: "SUBMITTED"; role: string; findings: object[] }
  | { type: "JUDGED"; finding: FindingKey; judgement: Judgement }
  | { type: "EVIDENCE_REQUESTED"; request: EvidenceRequest }
  | { type: "EVIDENCE_STARTED" | "CANCELLATION_REQUESTED"; evidenceId: string }
  | { type: "EVIDENCE_FINISHED"; evidenceId: string; run: Run; base: Run | null }
  | { type: "WORKED"; work: Work }
  | { type: "RULED"; ruling: Ruling }
  | { type: "DRIFTED"; drift: { paths: string[]; unknown?: string } };

type LedgerEvent = { number: number; record: { at: string; channel: string; model?: string; act: Act } };
type QueueEntry = { reviewId: string; worktree: string; evidenceId: string; commandId: string; state: string };

type ReviewSummary = {
  reviewId: string;
  title?: string;
  imported?: boolean;
  createdAt: string;
  worktree: string;
  scope: string;
  fileCount: number;
  openFindings: number;
  finalized: boolean;
  outcome: string;
};

/** Each piece's class and text. */
type Pieces = [string, string][];
type Row = { base: number | null; candidate: number | null; pieces: Pieces };
type Diff = { rows: Row[]; notes: string[]; nextCursor: string | null };

/** The reply to each call that `api.rs` allows. */
type Replies = {
  "review.list": { reviews: ReviewSummary[] };
  "review.report": ReviewReport;
  "review.impact": Impact;
  "review.drift": Drift;
  "events.list": { events: LedgerEvent[]; latest: number };
  "finding.judge": Finding;
  "evidence.list": { imported?: boolean };
  "evidence.queue": { queue: QueueEntry[] };
  "evidence.check": { pending: string[] };
  "evidence.cancel": Evidence;
  "page.rerun": Evidence;
  "page.diff": Diff;
  "page.highlight": Pieces[];
};

/** What the shared parts need from the page that shows them. */
type View = {
  report: ReviewReport;
  impact: Impact | null;
  drift: Drift | null;
  highlight(finding: Finding, show: (lines: Pieces[]) => void): void;
  /** Absent where the page has no diff of that file. */
  fileLink(path: string, anchor?: string): string | undefined;
  link(section: string, anchor: string): string;
  /** Absent in the report, and for an imported review. */
  actions?: {
    judge(finding: Finding, decision: Decision): void;
    rerun(evidenceId: string): void;
    cancel(evidenceId: string): void;
    check(): void;
  };
};

/** One page of the dashboard, which lives until its signal is aborted. */
type Page = { show(section: string, query: URLSearchParams): void };
