//! The audit trail. Each use case that changes something adds to it, whichever front door it came through.

use crate::manager::Manager;
use crate::model::Result;
use crate::store::{AuditEntry, Store, Window};

impl Manager {
    pub fn audit_trail(&self) -> Result<Vec<AuditEntry>> {
        self.store.audit()
    }

    /// Returns the newest entries first.
    pub fn recent_audit_trail(&self, window: Window) -> Result<Vec<AuditEntry>> {
        self.store.recent_audit(window)
    }

    /// The store, for one change that goes into the audit trail as the user's.
    pub(in crate::manager) fn audited(&self, action: &str, subject: impl AsRef<str>) -> Store {
        self.store.audited(&self.user, action, subject.as_ref())
    }
}
