//! The hosts' tools, in the gate's words. Hosts that share a name mean the same by it, so one table serves all.

use proto::limits::{GUARDED_BYTES, HOOK_PATHS_BYTES, HOOK_TODOS, TITLE_CHARS};
use proto::text::shorten;
use proto::{Todo, TodoStatus, ToolUse};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Shell,
    Edit,
    Patch,
    Read,
    Todos,
    /// One to-do, new or changed.
    Todo,
    /// Touches no file of the project.
    Harmless,
    Other,
}

/// In lower case.
const KINDS: [(Kind, &str); 7] = [
    (Kind::Shell, "bash powershell monitor shell exec exec_command run_shell_command run_in_terminal"),
    (
        Kind::Edit,
        "write edit multiedit notebookedit delete strreplace write_file replace create_file create_directory \
         insert_edit_into_file replace_string_in_file multi_replace_string_in_file edit_notebook_file editfiles",
    ),
    (Kind::Patch, "apply_patch patch"),
    (
        Kind::Read,
        "read grep glob ls list lsp view_image read_file read_many_files grep_search list_directory list_dir \
         file_search",
    ),
    (Kind::Todos, "todowrite update_plan write_todos progress_card manage_todo_list"),
    (Kind::Todo, "taskcreate taskupdate"),
    (
        Kind::Harmless,
        "websearch webfetch web_search web_fetch google_web_search fetch_webpage codesearch codebase_search \
         semantic_search get_errors get_changed_files get_terminal_output get_internal_docs memory_search \
         memory_get askuserquestion ask_user question request_user_input vscode_askquestions skill \
         activate_skill toolsearch tool_search tool_describe tool_call taskget tasklist taskoutput todoread \
         enterplanmode exitplanmode enter_plan_mode exit_plan_mode update_topic complete_task \
         listmcpresourcestool readmcpresourcetool list_mcp_resources list_mcp_resource_templates \
         read_mcp_resource",
    ),
];

const OUR_READING_TOOLS: [&str; 4] =
    ["prepare_review", "get_review_context", "get_review_status", "get_review_report"];
const OUR_OTHER_TOOLS: [&str; 3] = ["submit_findings", "run_evidence", "finalize_review"];

/// Each holds a path, or a list of paths or of tables that have one.
const PATH_KEYS: &str = "file_path filePath path notebook_path target_file dir_path dirPath paths files include \
                         glob replacements";
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub struct Call<'a> {
    pub name: &'a str,
    pub input: Option<&'a RawValue>,
    pub response: Option<&'a RawValue>,
    pub by_sub_agent: bool,
}

impl Call<'_> {
    pub fn tool_use(&self) -> serde_json::Result<ToolUse> {
        let input = || self.input.map_or(Ok(Value::Null), |input| serde_json::from_str(input.get()));
        Ok(match self.kind() {
            Kind::Shell => shell(&input()?),
            Kind::Edit => ToolUse::Edit { paths: within_limit(paths(&input()?)) },
            Kind::Patch => ToolUse::Edit { paths: within_limit(patched_paths(&input()?)) },
            Kind::Read => ToolUse::Read { paths: within_limit(paths(&input()?)) },
            Kind::Todos => self.todos(&input()?),
            Kind::Todo => self.todo(input()?),
            Kind::Harmless => NOTHING,
            Kind::Other => ToolUse::Other,
        })
    }

    pub fn only_reads(&self) -> bool {
        matches!(self.kind(), Kind::Read | Kind::Harmless) && !self.is_ours(&OUR_OTHER_TOOLS)
    }

    pub fn failed(&self) -> bool {
        let response = self.response();
        !response["error"].is_null() || response["success"] == false
    }

    fn kind(&self) -> Kind {
        let listed =
            KINDS.iter().find(|(_, names)| names.split(' ').any(|n| n.eq_ignore_ascii_case(self.name)));
        match listed {
            Some((kind, _)) => *kind,
            None if self.is_ours(&OUR_READING_TOOLS) || self.is_ours(&OUR_OTHER_TOOLS) => Kind::Harmless,
            None => Kind::Other,
        }
    }

    /// Every host puts the server's name before a tool's, but Cursor.
    fn is_ours(&self, tools: &[&str]) -> bool {
        let mut servers = tools.iter().filter_map(|tool| self.name.strip_suffix(tool));
        servers.any(|server| server == "MCP:" || server.replace('_', "-").contains(crate::NAME))
    }

    fn response(&self) -> Value {
        self.response.and_then(|response| serde_json::from_str(response.get()).ok()).unwrap_or_default()
    }

    fn todos(&self, input: &Value) -> ToolUse {
        let Some(list) = ["todos", "plan", "todoList"].iter().find_map(|key| input[key].as_array()) else {
            return NOTHING;
        };
        // A sub-agent's list must not replace its parent's.
        let partial = self.by_sub_agent || input["merge"] == true;
        ToolUse::Todos { todos: list.iter().take(HOOK_TODOS).map(todo).collect(), partial }
    }

    fn todo(&self, input: Value) -> ToolUse {
        let todo = match (id(&input["taskId"]), input["status"].is_string()) {
            (Some(_), false) => return NOTHING,
            // A new one gets its id in the reply.
            (known, _) => Todo { id: known.or_else(|| id(&self.response()["task"]["id"])), ..todo(&input) },
        };
        ToolUse::Todos { todos: vec![todo], partial: true }
    }
}

const NOTHING: ToolUse = ToolUse::Read { paths: Vec::new() };

pub fn shell(input: &Value) -> ToolUse {
    let Some(command) = text(input, &["command", "cmd"]) else { return ToolUse::Other };
    // What is cut is still over the limit, so the guard does not take it for the whole.
    let cut = |text: &str| shorten(text, GUARDED_BYTES).into_owned();
    ToolUse::Shell { command: cut(command), folder: text(input, &["workdir", "dir_path", "cwd"]).map(cut) }
}

fn todo(item: &Value) -> Todo {
    let status = match item["status"].as_str().unwrap_or_default() {
        "completed" => TodoStatus::Completed,
        "in_progress" | "in-progress" => TodoStatus::InProgress,
        "cancelled" | "deleted" => TodoStatus::Cancelled,
        _ => TodoStatus::Pending,
    };
    // Claude Code's `description` is the long form of its `subject`, and may be amended alone.
    let keys = ["content", "subject", "step", "title", "description"];
    let words = text(item, &keys[..keys.len() - usize::from(item.get("taskId").is_some())]);
    Todo { id: id(&item["id"]), text: shorten(words.unwrap_or_default(), TITLE_CHARS).into(), status }
}

fn id(value: &Value) -> Option<String> {
    let id = value.as_str().map(String::from).or_else(|| Some(value.as_number()?.to_string()))?;
    Some(shorten(&id, TITLE_CHARS).into())
}

fn text<'a>(table: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| table[key].as_str().filter(|text| !text.is_empty()))
}

fn paths(value: &Value) -> Vec<&str> {
    match value {
        Value::String(path) => vec![path],
        Value::Array(items) => items.iter().flat_map(paths).collect(),
        Value::Object(table) => {
            PATH_KEYS.split(' ').filter_map(|key| table.get(key)).flat_map(paths).collect()
        }
        _ => Vec::new(),
    }
}

fn patched_paths(input: &Value) -> Vec<&str> {
    let patch = input.as_str().or_else(|| text(input, &["command", "patchText", "input", "patch"]));
    let lines = patch.unwrap_or_default().lines().map(str::trim);
    lines.filter_map(|line| PATCH_HEADERS.iter().find_map(|h| line.strip_prefix(h))).map(str::trim).collect()
}

fn within_limit(paths: Vec<&str>) -> Vec<String> {
    let mut bytes = 0;
    let fits = |path: &&str| {
        bytes += path.len();
        bytes <= HOOK_PATHS_BYTES
    };
    paths.into_iter().filter(|path| !path.is_empty()).take_while(fits).map(Into::into).collect()
}
