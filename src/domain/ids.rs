//! Ids that the compiler keeps apart. Each is stored, and shown in a schema, as plain text.

use crate::base::text;

macro_rules! text_ids {
    ($($(#[$about:meta])* $name:ident;)*) => {$(
        $(#[$about])*
        #[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            #[allow(dead_code, reason = "not every kind of id needs it")]
            pub fn as_str(&self) -> &str {
                self
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                self
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                self
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> $name {
                $name(id)
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> $name {
                $name(id.to_owned())
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                self.0 == other
            }
        }

        impl PartialEq<&str> for $name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
                String::json_schema(generator)
            }
        }
    )*};
}

text_ids! {
    /// Chosen by whoever sets the goal, and unique within its track.
    GoalId;
    /// A harness's id for one conversation.
    SessionId;
    /// One worktree or clone. It is random, so it survives a move.
    CheckoutId;
    /// `source:name`, with `@member` unless the task is the root's.
    TaskId;
    /// A log that is shared through git: its id, and a suffix if it is a copy that went its own way.
    CloneId;
}

impl CloneId {
    pub fn is_valid(&self) -> bool {
        let is_hex = |part: &str, digits| {
            part.len() == digits && part.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'))
        };
        let (log, copy) = self.split_once('-').map_or((&**self, None), |(a, b)| (a, Some(b)));
        is_hex(log, 32) && copy.is_none_or(|it| is_hex(it, 4))
    }

    pub fn log_id(&self) -> Option<[u8; 16]> {
        hex::FromHex::from_hex(self.get(..32)?).ok()
    }

    /// "clone 1a2b3c4d".
    pub fn name(&self) -> String {
        let short = format!("{}{}", text::head(self, 8), self.get(32..).unwrap_or_default());
        format!("clone {}", text::name(&short))
    }

    /// What follows something that was pulled: " (from clone 1a2b3c4d)". Nothing for no clone.
    pub fn mark<'a>(clones: impl IntoIterator<Item = &'a CloneId>) -> String {
        let names = Vec::from_iter(clones.into_iter().take(5).map(CloneId::name));
        if names.is_empty() { String::new() } else { format!(" (from {})", names.join(", ")) }
    }
}

/// One run of a task. It is the number of the event that started it.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
)]
#[serde(transparent)]
#[schemars(inline, description = "")]
pub struct JobId(pub crate::log::Seq);

impl std::fmt::Display for JobId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}
