/// Makes of one list the fields of `Spec`, their defaults, and the setters of `Builder`.
///
/// After `=>` stands the form of the setter: `value`, `some(Type)`, `path`, `names`, or `by_hand` for one that is written
/// out in `builder/mod.rs`.
macro_rules! options {
    (
        $(#[$about:meta])*
        pub struct Spec {$(
            $(#[doc = $doc:literal])*
            $(#[serde($($serde:tt)*)])?
            $name:ident: $kind:ty = $default:expr => $form:ident $(($inner:ty))?,
        )*}
    ) => {
        $(#[$about])*
        pub struct Spec {$(
            $(#[doc = $doc])*
            $(#[serde($($serde)*)])?
            pub $name: $kind,
        )*}

        impl Default for Spec {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Builder {$(
            options!(@$form $(($inner))? $(#[doc = $doc])* $name: $kind);
        )*}
    };
    (@value $(#[$doc:meta])* $name:ident: $kind:ty) => {
        options!(@setter $(#[$doc])* $name($name: $kind) = $name);
    };
    (@some($inner:ty) $(#[$doc:meta])* $name:ident: $kind:ty) => {
        options!(@setter $(#[$doc])* $name($name: $inner) = Some($name));
    };
    (@path $(#[$doc:meta])* $name:ident: $kind:ty) => {
        options!(@setter $(#[$doc])* $name($name: impl Into<PathBuf>) = Some($name.into()));
    };
    (@names $(#[$doc:meta])* $name:ident: $kind:ty) => {
        options!(@setter $(#[$doc])* $name($name: impl IntoIterator<Item = impl Into<String>>) =
            $name.into_iter().map(Into::into).collect());
    };
    (@by_hand $($option:tt)*) => {};
    (@setter $(#[$doc:meta])* $name:ident($argument:ident: $kind:ty) = $value:expr) => {
        $(#[$doc])*
        pub fn $name(mut self, $argument: $kind) -> Self {
            self.spec.$name = $value;
            self
        }
    };
}

pub(super) use options;
