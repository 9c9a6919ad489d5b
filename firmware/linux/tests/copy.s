; Spins, and then copies a page through VTCM. The tests put the number of turns in the place of the
; first input's address.
.input name=turns type=u8 shape=[1]
.input name=from type=u8 shape=[4096]
.output name=to type=u8 shape=[4096]
.memory peak_vtcm_bytes=4096
.define turns=r1 from=r2 to=r3

  load.argument result=turns index=2
  load.argument result=from index=3
  load.argument result=to index=4
spin:
  scalar operation=add result=turns a=turns b=-1
  branch condition=less a=0 b=turns distance=spin
  dma.copy source=from destination_space=vtcm bytes=4096 rows=1 planes=1
  dma.copy ordered=1 source_space=vtcm destination=to bytes=4096 rows=1 planes=1
  end
