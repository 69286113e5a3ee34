//! Gets files' vocabularies and outlines from the store or, on all cores, from their bytes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use app::ports::Objects;
use domain::classify;
use domain::source::Source;
use proto::limits::{INDEXED_FILE_BYTES, SCANNED_BYTES, TEXT_BYTES};
use rayon::prelude::*;

use super::shelf::{File, Scan};
use super::{Codebase, FileId};
use crate::outline::Outline;
use crate::vocabulary::Vocabulary;

/// Files that are read between two writes to the store, and two looks at the budget.
const BATCH: usize = 1024;
const LARGE_BYTES: u64 = 256 * 1024;

impl Codebase<'_> {
    /// Files late in the list stay without a vocabulary once this review has read its share.
    pub(super) fn scan(&self, wanted: impl Iterator<Item = FileId>) {
        let mut unscanned: Vec<&File> =
            wanted.map(|id| &self[id]).filter(|file| file.scan.get().is_none()).collect();
        for batch in unscanned.chunks(BATCH) {
            let stored = self.store.load(&batch.iter().map(|file| file.blob.to_string()).collect::<Vec<_>>());
            for (file, bytes) in batch.iter().zip(stored) {
                if let Some((size, bits)) = bytes.as_deref().and_then(<[u8]>::split_first_chunk) {
                    let (size, vocabulary) = (u64::from_le_bytes(*size), Vocabulary::from_bytes(bits));
                    file.scan.get_or_init(|| Scan { size, vocabulary });
                }
            }
        }
        // Large files are mostly generated, and one of them costs as much as hundreds of others.
        for largest in [LARGE_BYTES, u64::MAX] {
            unscanned.retain(|file| file.scan.get().is_none());
            for batch in
                unscanned.chunks(BATCH).take_while(|_| self.scanned_bytes.load(Relaxed) < SCANNED_BYTES)
            {
                let read = &self.scanned_bytes;
                let made = self.in_parallel(batch, |objects, file| {
                    let size = objects.size(&file.blob).ok().filter(|size| *size <= largest)?;
                    if size > LARGE_BYTES && read.load(Relaxed) >= SCANNED_BYTES {
                        return None;
                    }
                    let bytes = if size <= TEXT_BYTES { Some(objects.read(&file.blob).ok()?) } else { None };
                    let text =
                        bytes.as_deref().map(|all| all.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(all));
                    read.fetch_add(text.map_or(0, |text| text.len() as u64), Relaxed);
                    let vocabulary = text.filter(|text| classify::has_lines(text)).map(Vocabulary::of);
                    let bits = vocabulary.as_ref().map(Vocabulary::to_bytes).unwrap_or_default();
                    file.scan.get_or_init(|| Scan { size, vocabulary });
                    Some((file.blob.to_string(), [&size.to_le_bytes()[..], &bits].concat()))
                });
                self.save(made.into_iter().flatten().collect());
            }
        }
    }

    pub(super) fn load(&self, wanted: &[FileId]) {
        let missing: Vec<FileId> = wanted.iter().copied().filter(|id| !self.is_loaded(*id)).collect();
        let key =
            |file: &File| format!("{} {}", file.blob, file.language.map_or("", |language| language.name));
        for batch in missing.chunks(BATCH) {
            let stored = self.store.load(&batch.iter().map(|id| key(&self[*id])).collect::<Vec<_>>());
            let stored = stored.into_iter().map(|bytes| postcard::from_bytes::<Outline>(&bytes?).ok());
            let (known, new): (Vec<_>, Vec<_>) =
                batch.iter().copied().zip(stored).partition(|(_, it)| it.is_some());
            let files: Vec<&File> = new.iter().map(|(id, _)| &self[*id]).collect();
            let parsed = self.in_parallel(&files, |objects, file| {
                objects.size(&file.blob).ok().filter(|size| *size <= INDEXED_FILE_BYTES)?;
                let bytes = objects.read(&file.blob).ok().filter(|bytes| classify::has_lines(bytes))?;
                Outline::of(file.language?, Source::new(&bytes).text())
            });
            let entry = |(file, outline): (&&File, &Option<Outline>)| {
                Some((key(file), postcard::to_stdvec(outline.as_ref()?).ok()?))
            };
            self.save(files.iter().zip(&parsed).filter_map(entry).collect());
            let all = known.into_iter().chain(new.iter().map(|(id, _)| *id).zip(parsed));
            let all = all.map(|(id, outline)| (id, Arc::new(outline.unwrap_or_else(Outline::unreadable))));
            self.outlines.borrow_mut().extend(all);
        }
    }

    fn save(&self, entries: Vec<(String, Vec<u8>)>) {
        if !entries.is_empty() {
            self.store.save(&entries);
        }
    }

    fn in_parallel<T: Send>(
        &self,
        files: &[&File],
        work: impl Fn(&dyn Objects, &File) -> Option<T> + Sync,
    ) -> Vec<Option<T>> {
        // Opening a reader costs more than most files do.
        if let [only] = files {
            return vec![work(&*self.objects, only)];
        }
        let open = self.subject.objects;
        files.par_iter().map_init(open, |objects, file| work(&**objects.as_ref().ok()?, file)).collect()
    }
}
