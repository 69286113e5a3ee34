//! Input: a file's path, base and candidate, such as a manifest or a lock file. Each role is served the file, on
//! pages within their limit and with no control character.
#![no_main]

use domain::context::{FrozenFiles, pages};
use proto::limits::PAGE_BYTES;
use proto::{Digest, FileVersion, RepoPath, Result};

struct Sides<'a>([(Digest, &'a [u8]); 2]);

impl FrozenFiles for Sides<'_> {
    fn version(&self, _: &RepoPath, version: &FileVersion) -> Result<Option<Vec<u8>>> {
        let side = self.0.iter().find(|(digest, _)| *digest == version.digest);
        Ok(side.map(|(_, bytes)| bytes.to_vec()).filter(|bytes| domain::classify::has_lines(bytes)))
    }

    fn candidate(&self, _: &RepoPath) -> Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    fuzz::json::mutate(data, size, max_size, seed)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [path, base, candidate] = fuzz::parts(input);
    let Some(path) = RepoPath::from_bytes(path).normalized().filter(|_| path.len() < 256) else { return };
    let bundle = fuzz::bundle(path.clone(), base, candidate);
    let sides = Sides([base, candidate].map(|bytes| (domain::digest::of_bytes(bytes), bytes)));
    for role in &bundle.roles {
        let pages = pages(&bundle, role, &sides).unwrap();
        assert!(pages.iter().flat_map(|page| &page.parts).any(|part| part.path == path));
        for page in pages {
            assert!(serde_json::to_string(&page.sections).unwrap().len() <= PAGE_BYTES);
            for text in page.sections.iter().map(|section| &section.text) {
                assert!(!text.contains(|c: char| c.is_control() && !"\t\n".contains(c)), "{text:?}");
            }
        }
    }
});
