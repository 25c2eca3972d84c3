kind: zz
reps: ${oc.select:preset.reps,2}
entanglement: pairwise # pairwise | linear | reverse_linear | circular | sca | full
