//! A lesson, as it is stored.

use std::fmt;
use std::str::FromStr;

use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Glob, MemoryError, wording};

/// Names a lesson within its project. Heeded makes ids like `l-7k2m9xq4ab`; an import may bring
/// its own.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct LessonId(pub(crate) String);

impl LessonId {
    /// The id as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for LessonId {
    type Err = MemoryError;

    fn from_str(text: &str) -> Result<Self, MemoryError> {
        let text = text.trim();
        let is_valid = (1..=1024).contains(&text.len()) && !text.contains(char::is_control);
        is_valid.then(|| Self(text.to_owned())).ok_or(MemoryError::BadId)
    }
}

impl fmt::Display for LessonId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

named_enum! {
    /// Whether a lesson can be found and delivered. Only an active one can.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Standing {
        /// It is in force.
        Active = "active",
        /// Its expiry has passed.
        Expired = "expired",
        /// Another lesson replaced it.
        Superseded = "superseded",
        /// It left every file that it was imported from.
        Retired = "retired",
    }
}

/// When a lesson is delivered, as one file or its owner says.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Reach {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pinned: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) globs: Vec<Glob>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expires: Option<Timestamp>,
    /// What its file says that it is about. This is searched, and not delivered.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) topic: Option<String>,
    /// The folders that its file governs. With none, that is the whole project.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) folders: Vec<String>,
    /// The name by which it must be asked for, if its file is only used on request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) on_request: Option<String>,
}

/// Why a lesson that no imported file holds is still kept ready.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Viewed {
    /// A checkout's files have had it, and so has an import.
    Too,
    /// Only a checkout's files have had it, so nobody else is told of it.
    Only,
}

impl Reach {
    fn is_unset(&self) -> bool {
        *self == Self::default()
    }
}

/// Where in a file a lesson stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The file, relative to the project's root if it is inside.
    pub file: String,
    /// Its first line, counting from 1.
    pub line: u32,
    /// Its last line.
    pub end_line: u32,
    #[serde(default, skip_serializing_if = "Reach::is_unset")]
    pub(crate) reach: Reach,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) order: Option<Order>,
}

/// A lesson's place in a log or a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Order {
    pub(crate) after: Option<LessonId>,
}

/// One piece of advice.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lesson {
    pub(crate) id: LessonId,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) context: Vec<String>,
    /// The places in `context` of the titles that are searched, and not worth delivering.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unspoken: Vec<usize>,
    pub(crate) body: String,
    pub(crate) created_at: Timestamp,
    /// Saved by its owner, so that it stays when no file holds it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) remembered: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) origins: Vec<Origin>,
    /// The owner's settings, which win over the files'.
    #[serde(default, skip_serializing_if = "Reach::is_unset")]
    pub(crate) reach: Reach,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) supersedes: Vec<LessonId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) superseded_by: Option<LessonId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) viewed: Option<Viewed>,
}

impl Lesson {
    pub(crate) fn new(id: LessonId, context: Vec<String>, body: String, now: Timestamp) -> Self {
        Self {
            id,
            context,
            unspoken: Vec::new(),
            body,
            created_at: now,
            remembered: false,
            origins: Vec::new(),
            reach: Reach::default(),
            supersedes: Vec::new(),
            superseded_by: None,
            viewed: None,
        }
    }

    /// Its id.
    pub fn id(&self) -> &LessonId {
        &self.id
    }

    /// What is delivered: the body behind its context, as in `Testing > Do not: Mock the database`.
    pub fn text(&self) -> String {
        wording::in_context(&self.delivered_context(), &self.body)
    }

    /// The part of its context that bears on its meaning, and that its text starts with.
    pub fn delivered_context(&self) -> Vec<String> {
        let titles = self.context.iter().enumerate();
        titles
            .filter(|(at, _)| !self.unspoken.contains(at))
            .map(|(_, title)| title.clone())
            .collect()
    }

    /// Whether only some checkout's view has ever had it. No list for others should show it.
    pub fn is_only_in_a_view(&self) -> bool {
        self.viewed == Some(Viewed::Only) && self.origins.is_empty() && !self.remembered
    }

    /// Its body behind all of its context, which is what it is known by.
    pub(crate) fn whole_text(&self) -> String {
        wording::in_context(&self.context, &self.body)
    }

    /// The headings and lead-ins above it, outermost first.
    pub fn context(&self) -> &[String] {
        &self.context
    }

    /// Its own words.
    pub fn body(&self) -> &str {
        &self.body
    }

    /// Whether it tells its reader what to do, and does not only describe something.
    pub fn is_a_directive(&self) -> bool {
        crate::verbs::is_a_directive(&self.context, &self.body)
    }

    /// When it was first saved.
    pub fn created_at(&self) -> Timestamp {
        self.created_at
    }

    /// The files that hold it.
    pub fn origins(&self) -> &[Origin] {
        &self.origins
    }

    /// The lessons that it replaced.
    pub fn supersedes(&self) -> &[LessonId] {
        &self.supersedes
    }

    /// The lesson that replaced it.
    pub fn superseded_by(&self) -> Option<&LessonId> {
        self.superseded_by.as_ref()
    }

    /// Whether every recall delivers it.
    pub fn is_pinned(&self) -> bool {
        let by_a_file = || self.origins.iter().any(|origin| origin.reach.pinned == Some(true));
        self.reach.pinned.unwrap_or_else(by_a_file)
    }

    /// The files that it is tied to. If one of its files gives it no globs, it has none.
    pub fn globs(&self) -> Vec<Glob> {
        let mut globs = self.reach.globs.clone();
        let of_files = self.origins.iter().map(|origin| &origin.reach.globs);
        if globs.is_empty() && of_files.clone().all(|globs| !globs.is_empty()) {
            globs.extend(of_files.flatten().cloned());
        }
        globs.sort();
        globs.dedup();
        globs
    }

    /// When it stops being delivered.
    pub fn expires(&self) -> Option<Timestamp> {
        // The owner's own lesson does not expire because a file's copy does.
        let of_files = self.origins.iter().filter(|_| !self.remembered).map(|o| o.reach.expires);
        self.reach.expires.or_else(|| of_files.collect::<Option<Vec<_>>>()?.into_iter().max())
    }

    /// Whether it is in force at this time.
    pub fn standing(&self, now: Timestamp) -> Standing {
        if self.superseded_by.is_some() {
            Standing::Superseded
        } else if !self.remembered && self.origins.is_empty() {
            Standing::Retired
        } else if self.expires().is_some_and(|expiry| expiry <= now) {
            Standing::Expired
        } else {
            Standing::Active
        }
    }

    pub(crate) fn topic(&self) -> Option<&String> {
        self.origins.iter().find_map(|origin| origin.reach.topic.as_ref())
    }

    /// The folders outside which it is not delivered. With none, it holds everywhere.
    pub(crate) fn folders(&self) -> Vec<&String> {
        let of_files = self.origins.iter().map(|origin| &origin.reach.folders);
        let is_confined = self.is_as_its_files_say() && !of_files.clone().any(Vec::is_empty);
        of_files.flatten().filter(|_| is_confined).collect()
    }

    /// The names by which it must be asked for. With none, it need not be.
    pub(crate) fn request_names(&self) -> Vec<&String> {
        let names = self.origins.iter().map(|origin| origin.reach.on_request.as_ref());
        names.collect::<Option<_>>().filter(|_| self.is_as_its_files_say()).unwrap_or_default()
    }

    fn is_as_its_files_say(&self) -> bool {
        !self.remembered && self.reach.pinned != Some(true) && self.reach.globs.is_empty()
    }

    /// Whether one file is all that keeps it.
    pub(crate) fn is_only_in(&self, file: &str) -> bool {
        !self.remembered && self.origins.iter().all(|origin| origin.file == file)
    }

    pub(crate) fn essence(&self) -> String {
        wording::essence(&self.whole_text())
    }
}

impl fmt::Debug for Lesson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lesson").field("id", &self.id).finish_non_exhaustive()
    }
}

/// A lesson to be saved. Plain text converts into one.
#[derive(Clone)]
#[must_use]
pub struct NewLesson {
    pub(crate) text: String,
    pub(crate) reach: Reach,
    pub(crate) supersedes: Option<LessonId>,
}

impl NewLesson {
    /// A lesson that is delivered when it bears on the question.
    pub fn new(text: &str) -> Self {
        Self { text: wording::tidy(text), reach: Reach::default(), supersedes: None }
    }

    /// Delivers it on every recall.
    pub fn pinned(mut self) -> Self {
        self.reach.pinned = Some(true);
        self
    }

    /// Delivers it whenever a matching file is worked on.
    pub fn for_files(mut self, glob: Glob) -> Self {
        self.reach.globs.push(glob);
        self
    }

    /// Stops delivering it at this time.
    pub fn expiring(mut self, at: Timestamp) -> Self {
        self.reach.expires = Some(at);
        self
    }

    /// Replaces another lesson, in the same transaction.
    pub fn superseding(self, old: LessonId) -> Self {
        Self { supersedes: Some(old), ..self }
    }

    /// What it says.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Refuses a lesson that is empty, too long, expired or holds a credential.
    pub fn check(&self, now: Timestamp) -> Result<(), MemoryError> {
        if self.reach.expires.is_some_and(|expiry| expiry <= now) {
            return Err(MemoryError::AlreadyExpired);
        }
        wording::check(&self.text)
    }
}

impl From<&str> for NewLesson {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
