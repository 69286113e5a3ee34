//! glibc keeps freed memory that lies below memory in use, so a daemon would stay as large as its largest review.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(unsafe_code)]
pub fn return_freed_memory() {
    // SAFETY: it takes no pointer, and locks each arena that it works on.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub fn return_freed_memory() {}
