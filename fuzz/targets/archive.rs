//! Input: an archive. Only one spelling is read without a flaw, and an altered one is never valid.
#![no_main]

use domain::archive::{Flaws, Member, SIGNATURE, verify};
use fuzz::{MEMBERS, container};

/// The signature is for `ssh-keygen` to judge.
fn signed(members: &[Member]) -> Vec<(&str, &[u8])> {
    members.iter().filter(|one| one.name != SIGNATURE).map(|one| (&*one.name, &*one.bytes)).collect()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut of_container, mut of_members) = Default::default();
    let members = container::read(input, input.len() as u64, &mut of_container).unwrap();
    let is_well_spelled = Flaws::into_list(of_container).is_empty();
    let Some(members) = members else { return assert!(!is_well_spelled) };
    if is_well_spelled {
        let mut written = Vec::new();
        container::write(&mut written, &members).unwrap();
        assert!(written == input);
    }
    match verify(&members, &mut of_members) {
        Some(_) => assert!(signed(&members) == signed(&MEMBERS)),
        None => assert!(!of_members.into_list().is_empty()),
    }
});
