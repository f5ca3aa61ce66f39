//! The macros with which a program declares its events and rows.

/// Declares an enum with a variant for each kind of event, and its `KINDS` and `parse`.
///
/// Each line gives a struct, its name in the log, the version that is written, and whether a reader
/// that does not know that version must stop. A kind past version 1 can add `, upcast FUNCTION`:
/// see [`Kind::upcasting`](crate::log::Kind::upcasting).
#[doc(hidden)]
#[macro_export]
macro_rules! __scope_events {
    ($name:ident {
        $($data:ident = $kind:literal, version $version:literal, required $required:literal
            $(, upcast $upcast:expr)?;)*
    }) => {
        #[derive(Clone, Debug, PartialEq)]
        // An event is decoded, folded and dropped, so a box would save nothing.
        #[allow(missing_docs, clippy::large_enum_variant)]
        pub enum $name {
            $($data($data),)*
        }

        $(
            impl $crate::log::EventData for $data {
                const KIND: $crate::log::Kind =
                    $crate::log::Kind::new($kind, $version, $required)$(.upcasting($upcast))?;
            }

            impl From<$data> for $name {
                fn from(data: $data) -> $name {
                    $name::$data(data)
                }
            }
        )*

        impl $name {
            /// The kinds, for a projection.
            pub const KINDS: &[$crate::log::Kind] = &[$(<$data as $crate::log::EventData>::KIND),*];

            /// `None` for an event of any other kind.
            pub fn parse<A>(event: &$crate::log::Event<A>) -> $crate::log::Result<Option<$name>> {
                Ok(match event.kind.as_str() {
                    $($kind => event.parse()?.map($name::$data),)*
                    _ => None,
                })
            }
        }

        impl From<$name> for $crate::log::Draft {
            fn from(event: $name) -> $crate::log::Draft {
                match event {
                    $($name::$data(data) => $crate::log::Draft::of(&data),)*
                }
            }
        }
    };
}

/// Makes each type a [`Row`](crate::log::Row) of the named table.
#[doc(hidden)]
#[macro_export]
macro_rules! __scope_tables {
    ($($row:ty = $table:literal,)*) => {
        $(impl $crate::log::Row for $row {
            const TABLE: &'static str = $table;
        })*
    };
}
