//! The user's own programs, from `shell.tools`, as tools that run in the sandbox.

use std::num::NonZeroU32;
use std::sync::LazyLock;

use agent::talk::ToolSpec;
use async_trait::async_trait;
use proto::text::shorten;
use proto::{Code, CustomTool, Problem, Result, ToolUse};
use regex::{Captures, Regex};
use serde_json::{Map, Value, json};

use super::program;
use super::source::{NAME_CHARACTERS, invalid, safe_name};
use crate::bench::Bench;
use crate::signal::ToolKind;
use crate::tool::{Call, Done, Request, Tool};

/// The built-in tools that come and go with the state of a conversation.
const RESERVED: [&str; 5] = ["skill", "delegate", "merge", "message", "wait"];

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([\w.-]+)\}").expect("a valid pattern"));

struct CustomCall {
    name: String,
    argv: Vec<String>,
    network: bool,
    seconds: Option<NonZeroU32>,
}

pub fn tool(name: &str, custom: &CustomTool) -> Result<Tool> {
    let refusal = |cause: &str| invalid(format!("cannot use shell.tools.{name}: {cause}"));
    check(name, custom).map_err(|cause| refusal(&cause))?;
    let required = custom.parameters.iter().filter(|(_, schema)| schema.get("default").is_none());
    let required: Vec<_> = required.map(|(name, _)| name).collect();
    let schema = json!({"type": "object", "properties": custom.parameters, "required": required, "additionalProperties": false});
    let validator = jsonschema::validator_for(&schema)
        .map_err(|error| refusal(&format!("a parameter is not a JSON Schema: {error}")))?;
    let spec = ToolSpec {
        name: name.to_owned().into(),
        description: custom.description.clone().into(),
        schema: schema.as_object().cloned().unwrap_or_default(),
    };
    let (name, custom) = (name.to_owned(), custom.clone());
    Ok(Tool::new(spec, ToolKind::Execute, move |arguments| {
        let mut given: Map<String, Value> =
            proto::parse_arguments::<Option<_>>(&arguments)?.unwrap_or_default();
        given.retain(|_, value| !value.is_null());
        if let Err(error) = validator.validate(&given.clone().into()) {
            return Err(bad_argument(
                format!("{} {error}", error.instance_path()).trim_start_matches(['/', ' ']),
            ));
        }
        let argv = fill(&custom, &given)?;
        Ok(Box::new(CustomCall {
            name: name.clone(),
            argv,
            network: custom.network,
            seconds: custom.timeout_seconds,
        }))
    }))
}

fn check(name: &str, custom: &CustomTool) -> Result<(), String> {
    let built_in = [crate::tools::all(), vec![crate::planning::tool()], crate::reviewing::tools()].concat();
    let is_named_in = |word: &String, parameter: &String| word.contains(&format!("{{{parameter}}}"));
    let mut parameters = custom.parameters.keys();
    if name.is_empty() || name.len() > NAME_CHARACTERS || safe_name(name) != name {
        Err(format!("a name has 1 to {NAME_CHARACTERS} letters, digits, `_` and `-`"))
    } else if RESERVED.contains(&name)
        || name.starts_with("mcp__")
        || built_in.iter().any(|it| it.spec.name == name)
    {
        Err("that name is taken".into())
    } else if custom.argv.first().is_none_or(|program| parameters.clone().any(|it| is_named_in(program, it)))
    {
        Err("`argv` has to begin with a program, which no parameter may choose".into())
    } else if let Some(unused) = parameters.find(|it| !custom.argv.iter().any(|word| is_named_in(word, it))) {
        Err(format!("`argv` has no `{{{unused}}}`"))
    } else {
        Ok(())
    }
}

fn fill(custom: &CustomTool, given: &Map<String, Value>) -> Result<Vec<String>> {
    let value = |name: &str| given.get(name).or_else(|| custom.parameters.get(name)?.get("default"));
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let mut argv: Vec<String> = Vec::new();
    for word in &custom.argv {
        let leading = PLACEHOLDER.captures(word).filter(|found| word.starts_with(&found[0]));
        let whole = leading.as_ref().filter(|found| found[0] == **word).and_then(|found| value(&found[1]));
        let replace = |found: &Captures| value(&found[1]).map_or_else(|| found[0].into(), text);
        let words = match whole {
            Some(Value::Array(items)) => items.iter().map(text).collect(),
            Some(Value::Null) => Vec::new(),
            _ => vec![PLACEHOLDER.replace_all(word, replace).into_owned()],
        };
        let is_free_text = |name: &str| {
            given.get(name).is_some_and(|it| !it.is_number()) && custom.parameters[name].get("enum").is_none()
        };
        let could_be_option =
            leading.is_some_and(|it| is_free_text(&it[1])) && !argv.iter().any(|it| it == "--");
        if let Some(word) =
            words.iter().find(|it| it.contains('\0') || (could_be_option && it.starts_with('-')))
        {
            return Err(bad_argument(&format!("`{word}` would be taken for an option, or holds a NUL")));
        }
        argv.extend(words);
    }
    Ok(argv)
}

fn bad_argument(cause: &str) -> Problem {
    Problem::new(Code::INVALID_ARGUMENT, shorten(cause, 500), "correct that argument and call again")
}

#[async_trait(?Send)]
impl Call for CustomCall {
    fn title(&self) -> String {
        format!("Call {}", self.name)
    }

    fn usage(&self, bench: &Bench) -> ToolUse {
        ToolUse::Shell {
            command: program::line(&self.argv),
            folder: Some(bench.root.to_string_lossy().into()),
        }
    }

    async fn request(&mut self, bench: &Bench) -> Result<Option<Request>> {
        let detail = program::line(&self.argv) + &crate::tools::run::remarks(bench, self.network).await?;
        Ok(Some(Request { grant: Some(format!("tool:{}", self.name)), detail, changes: Vec::new() }))
    }

    async fn run(self: Box<Self>, bench: &Bench, id: &str) -> Result<Done> {
        crate::tools::run::execute(bench, id, self.argv, self.network, self.seconds.map(NonZeroU32::get))
            .await
    }
}
