; Copies out whatever the first page of VTCM holds.
.output name=to type=u8 shape=[4096]
.memory peak_vtcm_bytes=4096

  load.argument result=r1 index=2
  dma.copy source_space=vtcm destination=r1 bytes=4096 rows=1 planes=1
  end
