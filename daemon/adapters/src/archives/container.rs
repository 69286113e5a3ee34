//! The one spelling of some members as a ustar file. Every byte outside the members follows from them, so
//! nothing can ride along unchecked, and no other program can list what this one did not see.

use std::io::{self, Read, Write};

use domain::archive::{Flaws, Member, size_limit};
use proto::limits::{ARCHIVE_BYTES, ARCHIVE_MEMBERS};
use proto::method::FlawCode;
use tar::{EntryType, Header};

const BLOCK: u64 = 512;
const END: [u8; 2 * BLOCK as usize] = [0; 2 * BLOCK as usize];

fn header(name: &str, size: u64) -> io::Result<Header> {
    let mut header = Header::new_ustar();
    header.set_path(name)?;
    header.set_entry_type(EntryType::Regular);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header.set_cksum();
    Ok(header)
}

fn padding(size: u64) -> &'static [u8] {
    &END[..(size.next_multiple_of(BLOCK) - size) as usize]
}

fn past_limits(bytes: u64, members: usize) -> Option<String> {
    let too_large = (bytes > ARCHIVE_BYTES).then(|| format!("it is larger than {} MiB", ARCHIVE_BYTES >> 20));
    too_large.or_else(|| {
        (members > ARCHIVE_MEMBERS).then(|| format!("it has more than {ARCHIVE_MEMBERS} members"))
    })
}

fn past_limit(name: &str, size: u64) -> Option<String> {
    let limit = match size_limit(name) {
        limit if size <= limit => return None,
        limit if limit >> 20 == 0 => format!("{} KiB", limit >> 10),
        limit => format!("{} MiB", limit >> 20),
    };
    Some(format!("`{name}` is larger than {limit}"))
}

/// Why [`read`] would refuse these.
pub fn excess(members: &[Member]) -> Option<String> {
    let sizes = || members.iter().map(|member| (&member.name, member.bytes.len() as u64));
    let bytes: u64 = sizes().map(|(_, size)| BLOCK + size.next_multiple_of(BLOCK)).sum();
    past_limits(bytes + 2 * BLOCK, members.len())
        .or_else(|| sizes().find_map(|(name, size)| past_limit(name, size)))
}

pub fn write(mut file: impl Write, members: &[Member]) -> io::Result<()> {
    for Member { name, bytes } in members {
        let size = bytes.len() as u64;
        [header(name, size)?.as_bytes(), &bytes[..], padding(size)]
            .iter()
            .try_for_each(|part| file.write_all(part))?;
    }
    file.write_all(&END).and_then(|()| file.flush())
}

/// `length` is the file's. No size in it is believed before it is known to fit.
pub fn read(mut file: impl Read, length: u64, flaws: &mut Flaws) -> io::Result<Option<Vec<Member>>> {
    let mut take = |size: u64| {
        let mut bytes = vec![0; size as usize];
        file.read_exact(&mut bytes).map(|()| bytes)
    };
    let (mut members, mut left, mut misspelt) = (Vec::new(), length, None);
    let (code, cause) = loop {
        if let Some(cause) = past_limits(length, members.len()) {
            break (FlawCode::PAST_LIMIT, cause);
        }
        if left < BLOCK {
            break (FlawCode::MALFORMED, "it is cut short, or is not a tar file".into());
        }
        let block = take(BLOCK)?;
        left -= BLOCK;
        if block == END[..block.len()] {
            if left != BLOCK || take(BLOCK)? != block {
                flaws.add(FlawCode::MALFORMED, "it does not end with exactly two empty blocks");
            }
            misspelt.into_iter().for_each(|message: String| flaws.add(FlawCode::MALFORMED, message));
            return Ok(Some(members));
        }
        let found = Header::from_byte_slice(&block);
        let name = String::from_utf8_lossy(&found.path_bytes()).into_owned();
        let is_tar = found.as_ustar().is_some() || found.as_gnu().is_some();
        let Some(size) = found.entry_size().ok().filter(|_| is_tar) else {
            break (FlawCode::MALFORMED, "it is damaged, or is not an uncompressed tar file".into());
        };
        if let Some(cause) = past_limit(&name, size) {
            break (FlawCode::PAST_LIMIT, cause);
        }
        let Some(rest) = left.checked_sub(size.next_multiple_of(BLOCK)) else {
            break (FlawCode::MALFORMED, format!("it is cut short within `{name}`"));
        };
        let (bytes, padded) = (take(size)?, take(padding(size).len() as u64)?);
        if padded != padding(size) || !header(&name, size).is_ok_and(|ours| ours.as_bytes()[..] == block) {
            misspelt
                .get_or_insert(format!("the tar header or padding of `{name}` is not as `export` writes it"));
        }
        left = rest;
        members.push(Member { name, bytes });
    };
    flaws.add(code, cause);
    Ok(None)
}
