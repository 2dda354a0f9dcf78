//! The machine code of one function before it has an address, from Cranelift or from the shelf.

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{Context, ir};
use cranelift_module::{FuncId, ModuleError, ModuleReloc, ModuleRelocTarget};

use crate::backend::shelf::Shelf;

pub(super) struct Object {
    pub alignment: u64,
    pub bytes: Vec<u8>,
    pub relocations: Vec<ModuleReloc>,
}

type Result<T> = std::result::Result<T, Box<ModuleError>>;

impl Object {
    /// The key is all of Cranelift's input, so no change to gridwind can make a file stale.
    pub fn new(
        (id, function): (FuncId, ir::Function),
        isa: &dyn TargetIsa,
        shelf: Option<&Shelf>,
    ) -> Result<Self> {
        let Some(shelf) = shelf else { return Self::compile(id, function, isa) };
        let callees = Vec::from_iter(function.params.user_named_funcs().values().cloned());
        let features = Vec::from_iter(isa.isa_flags().iter().map(ToString::to_string));
        let compiler = (cranelift_codegen::VERSION, isa.triple(), isa.flags(), features);
        let place = shelf.place((env!("CARGO_PKG_VERSION"), compiler, &function.stencil));
        if let Some(object) = place.found.as_ref().and_then(|it| Self::decode(it, &callees)) {
            return Ok(object);
        }
        let object = Self::compile(id, function, isa)?;
        if let Some(encoded) = object.encode(&callees) {
            place.store(&encoded);
        }
        Ok(object)
    }

    fn compile(id: FuncId, function: ir::Function, isa: &dyn TargetIsa) -> Result<Self> {
        let mut context = Context::for_function(function);
        context.compile(isa, &mut <_>::default()).map_err(ModuleError::from)?;
        let buffer = &context.compiled_code().expect("it is compiled").buffer;
        let relocation = |it| ModuleReloc::from_mach_reloc(it, &context.func, id);
        Ok(Self {
            alignment: buffer.alignment.into(),
            bytes: buffer.data().to_vec(),
            relocations: buffer.relocs().iter().map(relocation).collect(),
        })
    }

    /// The alignment, the number of calls, the offset and the callee of each, and the code. `None`
    /// if it refers to anything else, as it does on a processor that cannot round.
    fn encode(&self, callees: &[ir::UserExternalName]) -> Option<Vec<u8>> {
        let mut words = vec![self.alignment as u32, self.relocations.len() as u32];
        for relocation in &self.relocations {
            let ModuleReloc { offset, kind: Reloc::Abs8, name, addend: 0 } = relocation else {
                return None;
            };
            let ModuleRelocTarget::User { index, .. } = name else { return None };
            words.extend([*offset, callees.iter().position(|it| it.index == *index)? as u32]);
        }
        Some([bytemuck::cast_slice(&words), &*self.bytes].concat())
    }

    fn decode(mut encoded: &[u8], callees: &[ir::UserExternalName]) -> Option<Self> {
        let mut word = || encoded.split_off(..4).map(bytemuck::pod_read_unaligned::<u32>);
        let (alignment, count) = (word()?.into(), word()?);
        let relocation = |_| {
            let (offset, callee) = (word()?, callees.get(word()? as usize)?);
            let name = ModuleRelocTarget::user(callee.namespace, callee.index);
            Some(ModuleReloc { offset, kind: Reloc::Abs8, name, addend: 0 })
        };
        let relocations = (0..count).map(relocation).collect::<Option<_>>()?;
        Some(Self { alignment, bytes: encoded.to_vec(), relocations })
    }
}
