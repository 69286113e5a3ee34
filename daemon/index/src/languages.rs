//! The languages: for each a grammar, its queries, and which of the resolver's rules apply to it.

use std::sync::OnceLock;

use proto::{CycleHarm, RepoPath};
use tree_sitter_language::LanguageFn;

use crate::outline::Reader;
use crate::word::{Word, words};

pub struct Language {
    pub name: &'static str,
    extensions: &'static [&'static str],
    pub grammar: LanguageFn,
    pub queries: &'static [&'static str],
    pub rules: &'static Rules,
    /// Compiled at the first file that needs it.
    pub reader: OnceLock<Reader>,
}

/// Languages that can call each other share one.
pub struct Rules {
    pub modules: Modules,
    /// Whether a compiler holds values to their declared types.
    pub is_typed: bool,
    /// Whether a method can name its type's members without `this`.
    pub has_implicit_receiver: bool,
    /// Whether a type's members may be defined in other files.
    pub has_extensions: bool,
    /// Whether definitions of a type under one full name are one type.
    pub reopens_types: bool,
    /// Whether having an interface's methods is implementing it.
    pub is_structural: bool,
    pub is_public_by_default: bool,
    /// How far a private definition can be seen.
    pub private_reach: Reach,
    /// Names that every file has, so that a definition of one can go without harm.
    pub builtins: &'static [Word],
    pub constructor: Option<&'static str>,
    pub cycles: CycleHarm,
}

/// How an import's text leads to a file, and what a file sees without one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Modules {
    Python,
    Node,
    Cargo,
    Go,
    /// Definitions are found by their full names, in whichever file. Imports of files only load them.
    Namespaces,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reach {
    File,
    Folder,
    Anywhere,
}

const STATIC: Rules = Rules {
    modules: Modules::Namespaces,
    is_typed: true,
    has_implicit_receiver: true,
    has_extensions: true,
    reopens_types: false,
    is_structural: false,
    is_public_by_default: true,
    private_reach: Reach::Anywhere,
    builtins: &[],
    constructor: None,
    cycles: CycleHarm::Coupling,
};
const DYNAMIC: Rules = Rules {
    is_typed: false,
    has_implicit_receiver: false,
    has_extensions: false,
    cycles: CycleHarm::LoadOrder,
    ..STATIC
};

/// For a manifest.
pub static NO_RULES: Rules = DYNAMIC;
static PYTHON: Rules = Rules {
    modules: Modules::Python,
    builtins: words!(
        abs all any ascii bin bool breakpoint bytes callable chr dict enumerate filter format hash input int
        iter list map max min next open print range reversed round set sorted str sum zip aiter anext
        BrokenPipeError ExceptionGroup FileNotFoundError ModuleNotFoundError RecursionError TimeoutError
    ),
    constructor: Some("__init__"),
    ..DYNAMIC
};
static NODE: Rules = Rules {
    modules: Modules::Node,
    is_structural: true,
    is_public_by_default: false,
    builtins: words!(
        AbortController AbortSignal AggregateError Awaited Blob Buffer Event EventTarget File FormData Headers
        Map NoInfer Omit Promise ReadableStream Request Response Set Symbol TextDecoder TextEncoder URL
        URLSearchParams WebSocket atob btoa crypto fetch performance process queueMicrotask structuredClone
        global globalThis self window
    ),
    constructor: Some("constructor"),
    ..DYNAMIC
};
static RUST: Rules = Rules {
    modules: Modules::Cargo,
    has_implicit_receiver: false,
    is_public_by_default: false,
    builtins: words!(Option Result Box String Vec drop size_of matches assert_eq todo),
    ..STATIC
};
static GO: Rules = Rules {
    modules: Modules::Go,
    has_implicit_receiver: false,
    is_structural: true,
    private_reach: Reach::Folder,
    builtins: words!(any clear comparable max min),
    cycles: CycleHarm::DoesNotCompile,
    ..STATIC
};
static C: Rules = Rules {
    private_reach: Reach::File,
    builtins: words!(
        asprintf bool getline memmem reallocarray snprintf strcasecmp strcasestr strdup strlcat strlcpy
        strndup strnlen strsep vasprintf vsnprintf
    ),
    cycles: CycleHarm::LoadOrder,
    ..STATIC
};
static JVM: Rules = Rules {
    private_reach: Reach::File,
    builtins: words!(also apply check error let require run use with Result Record),
    ..STATIC
};
static DOTNET: Rules = Rules { reopens_types: true, is_public_by_default: false, ..STATIC };
static RUBY: Rules = Rules {
    has_implicit_receiver: true,
    has_extensions: true,
    reopens_types: true,
    builtins: words!(Data Set format open p pp print puts raise sleep system tap then warn),
    constructor: Some("initialize"),
    ..DYNAMIC
};
static PHP: Rules = Rules {
    builtins: words!(array_is_list array_key_first array_key_last str_contains str_ends_with str_starts_with),
    constructor: Some("__construct"),
    cycles: CycleHarm::Coupling,
    ..DYNAMIC
};

macro_rules! languages {
    ($($name:literal: [$($extension:literal),*], $grammar:expr, [$($query:literal),*], $rules:ident;)*) => {
        pub static ALL: [Language; [$($name),*].len()] = [$(Language {
            name: $name,
            extensions: &[$($extension),*],
            grammar: $grammar,
            queries: &[$(include_str!(concat!("../queries/", $query, ".scm"))),*],
            rules: &$rules,
            reader: OnceLock::new(),
        }),*];
    };
}

languages! {
    "C": ["c"], tree_sitter_c::LANGUAGE, ["c"], C;
    "C++": ["h", "cc", "cpp", "cxx", "hh", "hpp", "hxx"], tree_sitter_cpp::LANGUAGE, ["cpp", "c"], C;
    "C#": ["cs"], tree_sitter_c_sharp::LANGUAGE, ["csharp"], DOTNET;
    "Go": ["go"], tree_sitter_go::LANGUAGE, ["go"], GO;
    "Java": ["java"], tree_sitter_java::LANGUAGE, ["java"], JVM;
    "JavaScript": ["js", "jsx", "mjs", "cjs"], tree_sitter_javascript::LANGUAGE, ["javascript", "jsx", "ecma"], NODE;
    "Kotlin": ["kt", "kts"], tree_sitter_kotlin_ng::LANGUAGE, ["kotlin"], JVM;
    "PHP": ["php"], tree_sitter_php::LANGUAGE_PHP, ["php"], PHP;
    "Python": ["py", "pyi"], tree_sitter_python::LANGUAGE, ["python"], PYTHON;
    "Ruby": ["rb", "rake"], tree_sitter_ruby::LANGUAGE, ["ruby"], RUBY;
    "Rust": ["rs"], tree_sitter_rust::LANGUAGE, ["rust"], RUST;
    "TSX": ["tsx"], tree_sitter_typescript::LANGUAGE_TSX, ["typescript", "jsx", "ecma"], NODE;
    "TypeScript": ["ts", "mts", "cts"], tree_sitter_typescript::LANGUAGE_TYPESCRIPT, ["typescript", "ecma"], NODE;
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<&'static Self> {
        let name = path.file_name();
        let (_, extension) = name.rsplit_once('.')?;
        ALL.iter().find(|language| language.extensions.iter().any(|own| own.eq_ignore_ascii_case(extension)))
    }
}

impl Rules {
    pub fn has_overloads(&self) -> bool {
        self.is_typed && self.has_implicit_receiver
    }

    pub fn word(&self, name: &str) -> Word {
        if self.constructor == Some(name) { Word::CONSTRUCTOR } else { Word::of(name) }
    }
}
