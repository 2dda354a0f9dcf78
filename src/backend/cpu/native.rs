//! Machine code, and the calls into it. All that is `unsafe` in this backend is here.
//!
//! The code of a [`kernel`](super::kernel) is safe with a frame that has the whole of every buffer,
//! the scratch memory that its [`Entry`] asks for, and a box that this allows. A call checks those.

#![allow(unsafe_code)]

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::sync::Mutex;

use cranelift_codegen::ir;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{Module, ModuleError, default_libcall_names};
use smallvec::SmallVec;

use super::kernel::Entry;
use super::object::Object;
use super::tiles::cut;
use crate::backend::host::{Block, Span};
use crate::backend::lock;
use crate::backend::shelf::Shelf;
use crate::ir::{Cuboid, Error, ErrorKind, I, J, Result, Scalar};
use crate::plan::{Buffer, Buffers, FaultId, Plan};

type Function = unsafe extern "C" fn(*const u64, *mut u64, *const [[i64; 3]; 2], i64) -> u32;

thread_local! {
    /// Column temporaries, and what a sweep keeps for its next level.
    static SCRATCH: RefCell<Block> = RefCell::default();
}

/// How to compile for the kind of processor that `processor` describes.
pub(super) fn configure(processor: isa::Builder) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
        ("unwind_info", "false"),
        // A large frame must not jump over the page that guards the stack.
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
    ] {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    processor.finish(settings::Flags::new(flags)).expect("the settings suit any processor")
}

/// The addresses of the buffers of a plan, and its scalars. It borrows the buffers' memory.
pub(super) struct Frame<'m> {
    words: SmallVec<[u64; 64]>,
    memory: PhantomData<&'m mut [u8]>,
}

impl<'m> Frame<'m> {
    /// `place` gives the memory that has a buffer, and where in it that starts; `None` if it is
    /// private.
    pub fn new(
        buffers: &Buffers,
        place: impl Fn(&Buffer) -> Option<(Span<'m>, u64)>,
        scalars: &[Scalar],
    ) -> Self {
        let address = |buffer: &Buffer| {
            let within = |(span, start): (Span, _)| span.address(start, buffer.bytes());
            place(buffer).map_or(Some(0), within).expect("a buffer fits the memory that has it")
        };
        let scalars = scalars.iter().map(|scalar| scalar.device_bits());
        Self { words: buffers.iter().map(address).chain(scalars).collect(), memory: PhantomData }
    }

    /// For a formula, whose code learns the length of each buffer from further words. Each comes
    /// with the size of its elements.
    pub fn with_lengths(
        buffers: impl Iterator<Item = (Span<'m>, usize)>,
        scalars: &[Scalar],
    ) -> Self {
        let (mut words, mut lengths) = (SmallVec::new(), SmallVec::<[u64; 8]>::new());
        for (span, size) in buffers {
            words.push(span.address(0, size as u64).expect("an array has an element"));
            lengths.push((span.len() >> size.ilog2()).min(i32::MAX as u64));
        }
        words.extend(scalars.iter().map(|scalar| scalar.device_bits()));
        words.extend_from_slice(&lengths);
        Self { words, memory: PhantomData }
    }
}

/// The functions of a unit.
pub(super) struct Native {
    /// Owns the code. The lock only makes it `Sync`.
    module: Mutex<Option<JITModule>>,
    /// Only those that are entries have the signature of a [`Function`].
    addresses: Vec<usize>,
    frame_words: usize,
    /// Differs if the code does.
    pub fingerprint: u64,
}

impl Native {
    pub fn new(
        isa: OwnedTargetIsa,
        shelf: Option<&Shelf>,
        functions: Vec<ir::Function>,
        plan: &Plan,
    ) -> Result<Self> {
        let per_buffer = if plan.domain.is_some() { 1 } else { 2 };
        let frame_words = per_buffer * plan.buffers.len() + plan.scalars.len();
        let module = JITModule::new(JITBuilder::with_isa(isa, default_libcall_names()));
        let module = Mutex::new(Some(module));
        let mut native = Self { module, addresses: Vec::new(), frame_words, fingerprint: 0 };
        native.define(functions, shelf).map_err(|error| match *error {
            ModuleError::Allocation { err } => Error::new(
                ErrorKind::OutOfMemory,
                format!("cannot get memory for machine code: {err}"),
            ),
            other => Error::new(ErrorKind::Driver, format!("cannot make machine code: {other:?}")),
        })?;
        Ok(native)
    }

    fn define(
        &mut self,
        functions: Vec<ir::Function>,
        shelf: Option<&Shelf>,
    ) -> Result<(), Box<ModuleError>> {
        let mut module = lock(&self.module);
        let module = module.as_mut().expect("only dropping takes the module");
        let (mut ids, mut hasher) = (Vec::new(), rustc_hash::FxHasher::default());
        // The module numbers them as the unit does, and each calls only earlier ones.
        for function in functions {
            let id = module.declare_anonymous_function(&function.signature)?;
            let object = Object::new((id, function), module.isa(), shelf)?;
            module.define_function_bytes(
                id,
                object.alignment,
                &object.bytes,
                &object.relocations,
            )?;
            object.bytes.hash(&mut hasher);
            ids.push(id);
        }
        module.finalize_definitions()?;
        let address = |id| module.get_finalized_function(id).expose_provenance();
        self.addresses = ids.into_iter().map(address).collect();
        self.fingerprint = hasher.finish();
        Ok(())
    }

    /// Runs `entry`, which is of this unit, on `points`. Other threads may run it on others.
    pub fn run(
        &self,
        entry: &Entry,
        frame: &Frame,
        (points, level): (Cuboid, i64),
    ) -> Result<Result<(), FaultId>> {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.reserve(entry.scratch_bytes)?;
            let mut strips = cut(points, I, entry.strip);
            Ok(strips.try_for_each(|strip| self.call(entry, frame, scratch, (strip, level))))
        })
    }

    fn call(
        &self,
        entry: &Entry,
        frame: &Frame,
        scratch: &mut [u64],
        (points, level): (Cuboid, i64),
    ) -> Result<(), FaultId> {
        let is_even = |axis: usize, length: i64| length % entry.multiples[axis] == 0;
        assert!(
            frame.words.len() == self.frame_words
                && size_of_val(scratch) as u64 >= entry.scratch_bytes
                && entry.points.contains(points)
                && !points.is_empty()
                && points.len(I) <= entry.strip
                && is_even(I, points.len(I))
                && is_even(J, points.start[J] - entry.points.start[J])
                && entry.levels.contains(&level),
            "a call does not suit its machine code"
        );
        let code = std::ptr::with_exposed_provenance::<u8>(self.addresses[entry.function]);
        // SAFETY: An entry has this signature, and lives as long as `self`. With the arguments that
        // have just been checked, it touches only `scratch` and the memory that `frame` borrows.
        // Meanwhile only machine code uses that, so whatever the threads do to each other's
        // elements, no Rust races.
        let fault = unsafe {
            let function = std::mem::transmute::<*const u8, Function>(code);
            function(frame.words.as_ptr(), scratch.as_mut_ptr(), &[points.start, points.end], level)
        };
        fault.checked_sub(1).map_or(Ok(()), |fault| Err(FaultId::from_raw(fault)))
    }
}

impl Drop for Native {
    fn drop(&mut self) {
        if let Some(module) = lock(&self.module).take() {
            // SAFETY: The code runs only while `call` borrows `self`, and no address leaves it.
            unsafe { module.free_memory() };
        }
    }
}
