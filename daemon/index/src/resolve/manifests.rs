//! Reads what `Cargo.toml`, `go.mod`, `package.json` and `tsconfig.json` say about where imports lead.

use std::cell::OnceCell;

use proto::RepoPath;
use proto::nesting::is_too_deep_toml;
use proto::text::count;
use serde_json::Value as Json;

use super::{Memo, Resolver};
use crate::codebase::FileId;
use crate::word::Word;

/// Of each kind. Repositories that have more keep most of them as test data.
const MOST_READ: usize = 1_000;

/// A name that imports use, and the folder that it stands for.
pub type Root = (String, RepoPath);

#[derive(Default)]
pub struct Manifests {
    crates: OnceCell<Vec<Root>>,
    go_modules: OnceCell<Vec<Root>>,
    node_packages: OnceCell<Vec<Root>>,
    path_aliases: Memo<FileId, Vec<Root>>,
}

impl Resolver<'_> {
    fn roots(&self, file_name: &str, read: impl Fn(&str, &RepoPath) -> Option<Vec<Root>>) -> Vec<Root> {
        let stem = Word::of(file_name.split('.').next().unwrap_or_default());
        let mut files = self
            .code
            .with_stem(stem)
            .filter(|it| self.code.is_live(*it) && self.code[*it].path.file_name() == file_name);
        let first = files.by_ref().take(MOST_READ);
        let roots = first.filter_map(|file| read(self.code.text(file).text(), &self.code[file].folder()));
        let roots = roots.flatten().collect();
        self.code.leave_out(files.count(), |more| count(more, &format!("`{file_name}` file")));
        roots
    }

    /// Under their own names, and under those that path dependencies give them.
    pub(super) fn crates(&self) -> &[Root] {
        let read = |text: &str, folder: &RepoPath| {
            let manifest: Json = (!is_too_deep_toml(text)).then(|| toml::from_str(text).ok())??;
            let own = ["/lib/name", "/package/name"].iter().find_map(|key| manifest.pointer(key)?.as_str());
            let tables = ["/dependencies", "/dev-dependencies", "/workspace/dependencies"];
            let used = tables.iter().filter_map(|key| manifest.pointer(key)?.as_object()).flatten();
            let used =
                used.filter_map(|(name, it)| Some((name.as_str(), relative(folder, it["path"].as_str()?)?)));
            let all = own.map(|name| (name, folder.clone())).into_iter().chain(used);
            Some(all.map(|(name, folder)| (name.replace('-', "_"), folder)).collect())
        };
        self.manifests.crates.get_or_init(|| self.roots("Cargo.toml", read))
    }

    pub(super) fn go_modules(&self) -> &[Root] {
        let read = |text: &str, folder: &RepoPath| {
            let name = text
                .lines()
                .find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
            Some(vec![(name.trim_matches('"').into(), folder.clone())])
        };
        self.manifests.go_modules.get_or_init(|| self.roots("go.mod", read))
    }

    pub(super) fn node_packages(&self) -> &[Root] {
        let read = |text: &str, folder: &RepoPath| {
            Some(vec![(json(text)?["name"].as_str()?.into(), folder.clone())])
        };
        self.manifests.node_packages.get_or_init(|| self.roots("package.json", read))
    }

    /// The `main` of a package, as a path in the repository.
    pub(super) fn main_of(&self, package: &RepoPath) -> Option<RepoPath> {
        let manifest = json(self.code.text(self.file_at(&package.join("package.json"))?).text())?;
        relative(package, manifest["main"].as_str()?)
    }

    /// The `paths` and `baseUrl` of every configuration above a file, the nearest first.
    pub(super) fn path_aliases(&self, from: FileId) -> Vec<Root> {
        let all = ["tsconfig", "jsconfig"].into_iter().flat_map(|stem| self.code.with_stem(Word::of(stem)));
        let is_above =
            |it: &FileId| self.code.is_live(*it) && self.code[from].path.is_within(&self.code[*it].folder());
        let mut configs: Vec<FileId> = all.filter(is_above).collect();
        configs.sort_by_key(|config| std::cmp::Reverse(self.code[*config].path.parts().count()));
        let read = |config: FileId| {
            let options = json(self.code.text(config).text())?["compilerOptions"].take();
            let base = relative(&self.code[config].folder(), options["baseUrl"].as_str().unwrap_or("."))?;
            let plain = |pattern: &str| pattern.trim_end_matches('*').trim_end_matches('/').to_owned();
            let paths = options["paths"].as_object().into_iter().flatten();
            let paths = paths
                .filter_map(|(alias, to)| Some((plain(alias), relative(&base, &plain(to[0].as_str()?))?)));
            Some(paths.chain(options["baseUrl"].as_str().map(|_| (String::new(), base.clone()))).collect())
        };
        let configs = configs.into_iter();
        configs
            .flat_map(|config| self.manifests.path_aliases.get(config, || read(config).unwrap_or_default()))
            .collect()
    }
}

fn json(text: &str) -> Option<Json> {
    jsonc_parser::parse_to_serde_value::<Json>(text, &Default::default()).ok().filter(Json::is_object)
}

/// Absent where it leaves the repository.
pub fn relative(folder: &RepoPath, path: &str) -> Option<RepoPath> {
    path.split('/').try_fold(folder.clone(), |at, part| match part {
        "" | "." => Some(at),
        ".." => at.parent(),
        _ => Some(at.join(part)),
    })
}
