//! Leads from the text of an import to a file or a folder, as each family of languages does.

use proto::RepoPath;

use super::manifests::{Root, relative};
use super::{Basis, DefId, Meaning, Resolver, Value, weakened};
use crate::codebase::{File, FileId};
use crate::languages::Modules;
use crate::outline::{Def, Kind};
use crate::word::Word;

const NODE_EXTENSIONS: [&str; 9] = ["ts", "tsx", "js", "jsx", "mjs", "cjs", "mts", "cts", "d.ts"];
const SOURCE_FOLDERS: [&str; 3] = ["", "src", "lib"];

impl Resolver<'_> {
    pub(super) fn file_at(&self, path: &RepoPath) -> Option<FileId> {
        self.code.in_candidate(path).or_else(|| self.code.in_base(path).filter(|_| self.sees_removed))
    }

    /// The candidate's files come before those that were removed.
    fn first_of(&self, paths: impl IntoIterator<Item = RepoPath>) -> Option<Value> {
        let files = paths.into_iter().filter_map(|path| self.file_at(&path));
        files.min_by_key(|file| !self.code.is_live(*file)).map(Value::File)
    }

    pub fn folder_path(&self, file: FileId, parts: usize) -> RepoPath {
        RepoPath::from_bytes(self.code[file].path.parts().take(parts).collect::<Vec<_>>().join(&b'/'))
    }

    /// `depth` is how far below it the file that shows it to be one may lie.
    fn folder(&self, from: FileId, path: &RepoPath, depth: usize) -> Option<Value> {
        let parts = path.parts().filter(|part| !part.is_empty()).count();
        let is_inside = |file: &FileId| {
            self.is_seen(*file)
                && self.code.is_kin(*file, from)
                && self.code[*file].path.parts().count() - parts <= depth
        };
        self.code.below(path).find(is_inside).map(|file| Value::Folder(file, parts))
    }

    pub(super) fn module(&self, from: FileId, text: &str) -> Meaning {
        let found = match self.code.rules(from).modules {
            Modules::Python => self.python_module(from, text),
            Modules::Node => self.node_module(from, text),
            Modules::Cargo => return self.submodule(Value::File(from), Word::of(text)),
            Modules::Go => self.go_package(from, text),
            Modules::Namespaces => self.included(from, text),
        };
        found.unwrap_or(Value::Outside).alone()
    }

    fn go_package(&self, from: FileId, text: &str) -> Option<Value> {
        // With no `go.mod`, the repository's own import path is unknown.
        let mut endings = text.match_indices('/').map(|(at, _)| RepoPath::from(&text[at + 1..]));
        match self.go_modules() {
            [] => endings.find_map(|path| self.folder(from, &path, 1)),
            modules => within_roots(modules, text).find_map(|path| self.folder(from, &path, 1)),
        }
    }

    fn python_module(&self, from: FileId, text: &str) -> Option<Value> {
        let dotted = text.trim_start_matches('.');
        let at = |root: &RepoPath| {
            let path = root.join(dotted.replace('.', "/"));
            let files = ["/__init__.py", ".py", "/__init__.pyi", ".pyi"].map(|end| with_end(&path, end));
            self.first_of(files).or_else(|| self.folder(from, &path, usize::MAX))
        };
        if let Some(up) = (text.len() - dotted.len()).checked_sub(1) {
            return at(&self.code[from].folder().ancestors().nth(up)?);
        }
        // A folder is on Python's path if the importer lies in it, or if it holds a package; a package never is.
        let is_package = |folder: &RepoPath| {
            !folder.as_bytes().is_empty() && self.file_at(&folder.join("__init__.py")).is_some()
        };
        let around = self.code[from]
            .folder()
            .ancestors()
            .flat_map(|folder| SOURCE_FOLDERS.map(|below| folder.join(below)));
        let first = Word::of(dotted.split('.').next().unwrap_or_default());
        let packages =
            self.code.with_stem(first).filter(|file| self.code[*file].path.file_name() == "__init__.py");
        let packages = packages.filter(|file| !self.code[*file].is_test() || self.code[from].is_test());
        let roots = around.chain(packages.filter_map(|file| self.code[file].folder().parent()));
        let found = roots.filter(|root| !is_package(root)).filter_map(|root| at(&root));
        found.min_by_key(|found| matches!(found, Value::Folder(..)))
    }

    fn node_module(&self, from: FileId, text: &str) -> Option<Value> {
        let at = |path: RepoPath| {
            // TypeScript is imported under the name that it will have once compiled.
            let plain = [".js", ".jsx", ".mjs", ".cjs"]
                .iter()
                .find_map(|end| path.as_bytes().strip_suffix(end.as_bytes()));
            let plain = plain.map_or_else(|| path.clone(), RepoPath::from_bytes);
            let files =
                [".", "/index."].into_iter().flat_map(|lead| NODE_EXTENSIONS.map(|it| format!("{lead}{it}")));
            self.first_of([path.clone()].into_iter().chain(files.map(|end| with_end(&plain, &end))))
        };
        let at_or_main = |path: RepoPath| {
            at(path.clone()).or_else(|| at(path.join("src"))).or_else(|| at(self.main_of(&path)?))
        };
        if text.starts_with('.') {
            return at_or_main(relative(&self.code[from].folder(), text)?);
        }
        within_roots(&self.path_aliases(from), text).find_map(at).or_else(|| {
            let sources: Vec<Root> =
                self.node_packages().iter().map(|(name, it)| (name.clone(), it.join("src"))).collect();
            within_roots(&sources, text).chain(within_roots(self.node_packages(), text)).find_map(at_or_main)
        })
    }

    /// Beside the importer, or else the nearest file whose path ends so.
    fn included(&self, from: FileId, text: &str) -> Option<Value> {
        let text = text.trim_matches(['<', '>']);
        let names = [text.to_owned(), format!("{text}.rb")];
        self.first_of(names.iter().filter_map(|name| relative(&self.code[from].folder(), name))).or_else(
            || {
                let stem = Word::of(text.rsplit('/').next()?.split('.').next()?);
                let ends_so = |file: &FileId| {
                    let path = format!("/{}", self.code[*file].path);
                    self.is_seen(*file) && names.iter().any(|name| path.ends_with(&format!("/{name}")))
                };
                self.code
                    .with_stem(stem)
                    .filter(ends_so)
                    .max_by_key(|file| self.code.nearness(*file, from))
                    .map(Value::File)
            },
        )
    }

    /// A module that is a file of its own, inside a Python package or a Rust module.
    pub(super) fn submodule(&self, of: Value, word: Word) -> Meaning {
        let (Value::File(file) | Value::Folder(file, _)) = of else { return Vec::new() };
        let (own, name) = (self.code[file].folder(), self.code[file].path.file_name());
        let folder = match (of, self.code.rules(file).modules) {
            (Value::Folder(_, parts), _) => self.folder_path(file, parts),
            (_, Modules::Python) if name.starts_with("__init__.") => own,
            (_, Modules::Cargo) if name == "mod.rs" || self.is_crate_root(file) => own,
            (_, Modules::Cargo) => own.join(self.code[file].stem()),
            _ => return Vec::new(),
        };
        let is_child = |other: &FileId| {
            let File { path, .. } = &self.code[*other];
            let is_folders =
                path.file_name().split('.').next().map(str::as_bytes) != Some(self.code[*other].stem());
            self.code.is_kin(*other, file)
                && path.ancestors().nth(1 + usize::from(is_folders)).as_ref() == Some(&folder)
        };
        let children = self.code.with_stem(word).filter(is_child).map(|child| self.code[child].path.clone());
        let plain_folder = || {
            let depth = folder.parts().filter(|part| !part.is_empty()).count();
            let is_below = |it: &FileId| {
                let mut rest = self.code[*it].path.parts().skip(depth);
                self.is_seen(*it)
                    && rest.next().is_some_and(|part| Word::of(part) == word)
                    && rest.next().is_some()
            };
            let is_python = self.code.rules(file).modules == Modules::Python;
            is_python
                .then(|| self.code.below(&folder).find(is_below))?
                .map(|file| Value::Folder(file, depth + 1))
        };
        self.first_of(children).or_else(plain_folder).map(Value::alone).unwrap_or_default()
    }

    fn is_crate_root(&self, file: FileId) -> bool {
        let file = &self.code[file];
        matches!(&*file.path.file_name(), "lib.rs" | "main.rs" | "build.rs")
            || (matches!(&*file.folder().file_name(), "tests" | "examples" | "benches" | "bin")
                && self.file_at(&file.folder().join("mod.rs")).is_none()
                && self.file_at(&with_end(&file.folder(), ".rs")).is_none())
    }

    /// Rust's `crate`, `self` and `super`.
    pub(super) fn relative_module(&self, file: FileId, word: Word, within: Option<Def>) -> Option<Meaning> {
        const CRATE: Word = Word::known("crate");
        const SELF: Word = Word::known("self");
        const SUPER: Word = Word::known("super");
        if self.code.rules(file).modules != Modules::Cargo || ![CRATE, SELF, SUPER].contains(&word) {
            return None;
        }
        let outline = self.code.outline(file);
        let inline = outline.outwards(within).filter(|def| outline[*def].kind == Kind::Module);
        let mut modules =
            inline.map(|def| Value::Definition(DefId { file, def }, None)).chain([Value::File(file)]);
        let roots = |folder: RepoPath| ["lib.rs", "main.rs"].map(|name| folder.join(name));
        let found = match word {
            SELF => modules.next(),
            SUPER => modules.nth(1).or_else(|| self.parent_module(file)),
            _ if self.is_crate_root(file) => Some(Value::File(file)),
            _ => self.first_of(self.code[file].folder().ancestors().flat_map(roots)),
        };
        Some(found.map(Value::alone).unwrap_or_default())
    }

    pub(super) fn parent_module(&self, file: FileId) -> Option<Value> {
        let up = if self.code[file].path.file_name() == "mod.rs" { 2 } else { 1 };
        let folder = self.code[file].path.ancestors().nth(up)?;
        self.first_of(["/mod.rs", ".rs", "/lib.rs", "/main.rs"].map(|end| with_end(&folder, end)))
    }

    /// A crate of the repository.
    pub(super) fn library(&self, word: Word) -> Meaning {
        let folders =
            self.crates().iter().filter(|(name, _)| Word::of(name) == word).map(|(_, folder)| folder);
        let root =
            self.first_of(folders.flat_map(|folder| ["src/lib.rs", "lib.rs"].map(|name| folder.join(name))));
        weakened(root.map(Value::alone).unwrap_or_default(), Basis::Import)
    }
}

fn with_end(path: &RepoPath, end: &str) -> RepoPath {
    let end = if path.as_bytes().is_empty() { end.trim_start_matches('/') } else { end };
    RepoPath::from_bytes([path.as_bytes(), end.as_bytes()].concat())
}

/// Where an import would lead under each root whose name it begins with.
fn within_roots(roots: &[Root], text: &str) -> impl Iterator<Item = RepoPath> {
    roots.iter().filter_map(move |(name, folder)| {
        let rest = text.strip_prefix(name)?;
        (name.is_empty() || rest.is_empty() || rest.starts_with('/')).then(|| relative(folder, rest))?
    })
}
