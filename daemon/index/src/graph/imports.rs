//! Finds the imports that a file gained, where they lead, and whether one closes a cycle.

use std::collections::VecDeque;

use proto::{Cycle, CycleHarm, NewImport, RepoPath};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Graph;
use super::changes::Pair;
use crate::codebase::FileId;
use crate::languages::Modules;
use crate::outline::{Expression, Import};
use crate::resolve::Value;

/// Modules that are visited in search of the way back from one import.
const MODULES_VISITED: usize = 150;

/// What is imported as a whole: a file or, in Go, the folder of this file.
type Module = (RepoPath, FileId);

impl Graph<'_> {
    pub(super) fn new_imports(&self, pair: &Pair) -> Vec<NewImport> {
        let Some(file) = pair.after else { return Vec::new() };
        let key = |file, import: &Import| {
            (
                self.imported(file, import).map_or_else(|| Err(import.text.clone()), |(path, _)| Ok(path)),
                import.is_deferred,
            )
        };
        let outline = self.code.outline(file);
        let earlier = pair.before.map(|earlier| (earlier, self.code.outline(earlier)));
        let is_added = |import: &&Import| {
            let line = import.line as usize;
            pair.file
                .hunks
                .iter()
                .any(|hunk| (hunk.candidate_line..hunk.candidate_line + hunk.added).contains(&line))
        };
        // In another folder, a file may be under other layer rules.
        let has_moved = pair.file.base_path().parent() != pair.file.path.parent();
        let added: Vec<&Import> = outline.imports.iter().filter(|it| has_moved || is_added(it)).collect();
        let old = earlier
            .iter()
            .filter(|_| !added.is_empty())
            .flat_map(|(earlier, it)| it.imports.iter().map(|it| key(*earlier, it)));
        let mut known: FxHashSet<_> = old.collect();
        let mut new = Vec::new();
        // `import a.b` is listed as `a` too, since that is the name which it binds.
        for import in added
            .chunk_by(|a, b| a.line == b.line && b.text.starts_with(&format!("{}.", a.text)))
            .filter_map(<[_]>::last)
        {
            let (target, is_deferred) = key(file, import);
            let moved_along = has_moved && !is_added(import);
            let is_known = known.contains(&(target.clone(), false)) || !known.insert((target, is_deferred));
            if is_known && !moved_along {
                continue;
            }
            let target = self.imported(file, import).filter(|(path, _)| *path != self.module_of(file).0);
            new.push(NewImport {
                path: self.code[file].path.clone(),
                line: import.line as usize,
                module: import.text.clone(),
                cycle: target
                    .clone()
                    .filter(|_| !is_deferred && !moved_along)
                    .and_then(|target| self.cycle(file, target)),
                target: target.map(|(path, _)| path),
                moved_from: pair.file.old_path.clone().filter(|_| moved_along),
            });
        }
        new
    }

    fn module_of(&self, file: FileId) -> Module {
        let is_folder = self.code.rules(file).modules == Modules::Go;
        (if is_folder { self.code[file].folder() } else { self.code[file].path.clone() }, file)
    }

    /// The last module on an import's path. A name that it passes on from another does not count.
    fn imported(&self, file: FileId, import: &Import) -> Option<Module> {
        let outline = self.code.outline(file);
        let start = |it: &_| if let Expression::Member(start, _) = outline[*it] { Some(start) } else { None };
        let is_namespaced = self.code.rules(file).modules == Modules::Namespaces;
        let mut meanings =
            std::iter::successors(Some(import.expression), start).flat_map(|it| self.now.denote(file, it));
        meanings.find_map(|found| match found.value {
            Value::File(file) => Some(self.module_of(file)),
            Value::Folder(file, parts) => Some((self.now.folder_path(file, parts), file)),
            Value::Definition(id, _) if is_namespaced => Some(self.module_of(id.file)),
            Value::Namespace(path) if import.is_wildcard => self.file_in_namespace(file, import, path),
            _ => None,
        })
    }

    /// For `using A.B` and `import a.b.*`: the folder of a file that declares that namespace.
    fn file_in_namespace(&self, from: FileId, import: &Import, path: crate::word::Word) -> Option<Module> {
        let names: Vec<_> = crate::word::names_in(&import.text).map(crate::word::Word::of).collect();
        let last = crate::word::names_in(&import.text).next_back()?;
        let mut files = self.code.find(from, |file, words| {
            self.code.is_live(file) && words.declares(names[0]) && names.iter().all(|it| words.mentions(*it))
        });
        files.sort_by_key(|file| !self.code[*file].folder().file_name().ends_with(last));
        let declares = |file: &FileId| {
            let outline = self.code.outline(*file);
            outline.namespaces[..].first() == Some(&path)
                || outline.definitions.iter().any(|it| it.home == path)
        };
        files.into_iter().take(4).find(declares).map(|file| (self.code[file].folder(), file))
    }

    fn cycle(&self, importer: FileId, target: Module) -> Option<Cycle> {
        let (rules, (home, _)) = (self.code.rules(importer), self.module_of(importer));
        // Tests are imported by nothing. A package's own front file and its modules import each other by design.
        let is_family = |module: &Module| {
            rules.modules != Modules::Go
                && self.code[module.1].is_front()
                && home.is_within(&self.code[module.1].folder())
        };
        if self.code[importer].is_test() {
            return None;
        }
        let mut came_from: FxHashMap<RepoPath, Option<RepoPath>> =
            FxHashMap::from_iter([(target.0.clone(), None)]);
        let mut unvisited = VecDeque::from([target]);
        // Where a cycle does no harm, only a direct one is worth a word.
        let most = if rules.cycles == CycleHarm::Coupling { 1 } else { MODULES_VISITED };
        for _ in 0..most {
            let module = unvisited.pop_front()?;
            if is_family(&module) {
                continue;
            }
            for next in self.imports_of(&module) {
                if next.0 == home {
                    let back = std::iter::successors(Some(module.0), |path| came_from[path].clone());
                    let mut through: Vec<RepoPath> = [home].into_iter().chain(back).collect();
                    through.reverse();
                    return Some(Cycle { through, harm: rules.cycles });
                }
                if !came_from.contains_key(&next.0) {
                    came_from.insert(next.0.clone(), Some(module.0.clone()));
                    unvisited.push_back(next);
                }
            }
        }
        if rules.cycles != CycleHarm::Coupling {
            let path = &self.code[importer].path;
            self.code.leave_out(unvisited.len(), |_| format!("long import cycles through {path}"));
        }
        None
    }

    fn imports_of(&self, (path, file): &Module) -> Vec<Module> {
        let files = match self.code.rules(*file).modules {
            Modules::Go => {
                self.code.find_beside(*file, |it, _| self.code.is_live(it) && !self.code[it].is_test())
            }
            _ => Some(*file).filter(|file| self.code[*file].path == *path).into_iter().collect(),
        };
        let of_file = |file: FileId| {
            let outline = self.code.outline(file);
            let at_load = outline.imports.iter().filter(|import| !import.is_deferred);
            at_load.filter_map(|import| self.imported(file, import)).collect::<Vec<_>>()
        };
        // A Go program beside a package, kept out of it by a build tag, may import it.
        let is_part = |file: &FileId| {
            self.code.rules(*file).modules != Modules::Go
                || !self.code.text(*file).text().contains("//go:build")
        };
        files.into_iter().filter(is_part).flat_map(of_file).collect()
    }
}
