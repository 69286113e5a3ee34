//! Each role's context, from an impact that is written out by hand.

mod budget;
mod roles;

use std::collections::HashMap;

use proto::*;

use super::{FrozenFiles, Page};
use crate::digest;
use crate::testing::{bundle, changed};

struct Scene {
    bundle: Bundle,
    versions: HashMap<Digest, String>,
    unchanged: HashMap<RepoPath, String>,
}

impl FrozenFiles for Scene {
    fn version(&self, _: &RepoPath, version: &FileVersion) -> Result<Option<Vec<u8>>> {
        Ok(self.versions.get(&version.digest).map(|text| text.clone().into()))
    }

    fn candidate(&self, path: &RepoPath) -> Result<Option<Vec<u8>>> {
        Ok(self.unchanged.get(path).map(|text| text.clone().into()))
    }
}

impl Scene {
    fn new() -> Self {
        let bundle =
            Bundle { files: vec![], provider: Provider::Native, impact: Some(Impact::default()), ..bundle() };
        Self { bundle, versions: HashMap::new(), unchanged: HashMap::new() }
    }

    /// With one hunk, between the lines that the two texts share at their ends.
    fn edit(&mut self, path: &str, base: &str, candidate: &str) -> &mut ChangedFile {
        let (old, new): (Vec<_>, Vec<_>) = (base.lines().collect(), candidate.lines().collect());
        let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
        let (removed, added) = (old.len() - head - tail, new.len() - head - tail);
        let hunks = vec![Hunk { base_line: head + 1, removed, candidate_line: head + 1, added }];
        self.versions.extend([base, candidate].map(|text| (digest::of_bytes(text), text.into())));
        let file = ChangedFile { hunks, ..changed(path, Some(base), Some(candidate)) };
        let index = self.bundle.files.partition_point(|other| other.path < file.path);
        self.bundle.files.insert(index, file);
        &mut self.bundle.files[index]
    }

    fn keep(&mut self, path: &str, text: &str) {
        self.unchanged.insert(path.into(), text.into());
    }

    fn impact(&mut self) -> &mut Impact {
        self.bundle.impact.get_or_insert_default()
    }

    fn function(&mut self, path: &str, name: &str, [line, end_line]: [usize; 2]) -> &mut ChangedSymbol {
        self.impact().symbols.push(ChangedSymbol {
            symbol: Symbol { id: id(path, name), kind: SymbolKind::Function, line, end_line },
            change: SymbolChange::BodyChanged,
            is_public: true,
            renamed_to: None,
            is_compatible: false,
            is_tested: None,
        });
        self.impact().symbols.last_mut().unwrap()
    }

    fn pages(&self, role: &str) -> Vec<Page> {
        super::pages(&self.bundle, &Role::new(role), self).unwrap()
    }

    fn text(&self, role: &str, kind: SectionKind) -> String {
        let sections = self.pages(role).into_iter().flat_map(|page| page.sections);
        sections
            .filter(|section| section.kind == kind)
            .map(|section| section.text)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn id(path: &str, name: &str) -> SymbolId {
    SymbolId { path: path.into(), name: name.into() }
}

/// To `total` in `cart.py`.
fn link(path: &str, name: &str, line: usize, span: [usize; 2]) -> Link {
    Link {
        path: path.into(),
        name: name.into(),
        line,
        span,
        symbol: id("cart.py", "total"),
        confidence: Confidence::Certain,
        reason: "imported".into(),
        in_test: false,
        breakage: None,
    }
}

/// `total` in `cart.py`, with this many lines, of which the last has changed.
fn cart(lines: usize) -> Scene {
    let body: String = (2..lines).map(|n| format!("    step_{n} = add_up(items, discount, {n})\n")).collect();
    let text = |end: &str| format!("def total(items):\n{body}    return {end}\n");
    let mut scene = Scene::new();
    scene.edit("cart.py", &text("old"), &text("new"));
    scene.function("cart.py", "total", [1, lines]);
    scene
}

/// `buy_0` and so on, each in a file of its own.
fn add_callers(scene: &mut Scene, callers: usize) {
    for n in 0..callers {
        let path = format!("shop/buy_{n}.py");
        scene.keep(
            &path,
            &format!(
                "def buy_{n}(items):\n{}    return total(items)\n",
                "    check(items, strictly=True)\n".repeat(10)
            ),
        );
        scene.impact().callers.push(link(&path, &format!("buy_{n}"), 12, [1, 12]));
    }
}
