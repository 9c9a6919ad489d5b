; y = x w, with x of 1024 x 64 and w of 64 x 32, both int8, and y exact in int32.
;
; x is cut into 8 tiles of 128 rows. While the matrix unit multiplies one tile, DMA loads the next
; and stores the last, so x and y each have two buffers in VTCM. Each queue counts its finished
; tiles on a counter of its own.

.input name=x type=i8 shape=[1024,64]
.input name=w type=i8 shape=[64,32]
.output name=y type=i32 shape=[1024,32]
.layer name=product macs=1024*64*32 mac_type=i8
.notes unavoidable_bytes=1024*64+64*32+1024*32*4

.define TILES=8 ROWS=128 DEPTH=64 COLUMNS=32
.define X_BYTES=ROWS*DEPTH Y_BYTES=ROWS*COLUMNS*4

; VTCM addresses
.define X_BUFFERS=0 Y_BUFFERS=2*X_BYTES
.define PLAIN_W=Y_BUFFERS+2*Y_BYTES PACKED_W=PLAIN_W+DEPTH*COLUMNS
.define PARAMETERS=PACKED_W+DEPTH*COLUMNS
.memory peak_vtcm_bytes=PARAMETERS+288

; DMA channels, counters and registers
.define LOADS=0 STORES=1
.define W_LOADED=0 W_PACKED=1 LOADED=2 MULTIPLIED=3 STORED=4
.define x=r1 w=r2 y=r3 tile=r4 parity=r5 x_buffer=r6 y_buffer=r7

.span layer=0
  load.argument result=x index=2
  load.argument result=w index=3
  load.argument result=y index=4

; The biases and the weights' zero points are 0. An i32 output uses no scale.
  dma.fill channel=LOADS destination_space=vtcm destination=PARAMETERS bytes=288 rows=1 planes=1
  dma.copy channel=LOADS source=w destination_space=vtcm destination=PLAIN_W
    bytes=DEPTH*COLUMNS rows=1 planes=1
  signal engine=dma unit=LOADS counter=W_LOADED value=1

; Pack w: a line of 128 bytes holds 4 consecutive rows of each of the 32 columns.
  vector.begin
  vector.stream slot=0 address=PLAIN_W stride=[1,COLUMNS,4*COLUMNS]
  vector.stream slot=1 address=PACKED_W stride=[4,1,128]
  vector.step primitive=load type=i8 d=0 a=0
  vector.step primitive=store type=i8 a=1 b=0
  wait engine=vector unit=0 counter=W_LOADED value=1
  vector.run unit=0 lanes=outer extent=[COLUMNS,4,16,1,1,1]
  signal engine=vector unit=0 counter=W_PACKED value=1
  wait engine=matrix counter=W_PACKED value=1

next_tile:
  scalar operation=bit_and result=parity a=tile b=1
  scalar operation=multiply result=x_buffer a=parity b=X_BYTES
  scalar operation=multiply result=y_buffer a=parity b=Y_BYTES

; A buffer of x is free once the tile before the last has been multiplied.
  wait engine=dma unit=LOADS counter=MULTIPLIED value=tile-1
  dma.copy channel=LOADS source=x destination_space=vtcm destination=x_buffer+X_BUFFERS
    bytes=X_BYTES rows=1 planes=1
  signal engine=dma unit=LOADS counter=LOADED value=tile+1

; A buffer of y is free once the tile before the last has been stored.
  wait engine=matrix counter=LOADED value=tile+1
  wait engine=matrix counter=STORED value=tile-1
  matrix.multiply input_type=i8 weight_type=i8 output_type=i32
    kernel_height=1 kernel_width=1 stride_y=1 stride_x=1 dilation_y=1 dilation_x=1
    input=x_buffer+X_BUFFERS input_height=1 input_width=ROWS channels=DEPTH input_pixel_stride=DEPTH
    weights=PACKED_W parameters=PARAMETERS
    output=y_buffer+Y_BUFFERS output_height=1 output_width=ROWS columns=COLUMNS
    output_pixel_stride=COLUMNS*4
  signal engine=matrix counter=MULTIPLIED value=tile+1

  wait engine=dma unit=STORES counter=MULTIPLIED value=tile+1
  dma.copy channel=STORES source_space=vtcm source=y_buffer+Y_BUFFERS destination=y
    bytes=Y_BYTES rows=1 planes=1
  signal engine=dma unit=STORES counter=STORED value=tile+1

  scalar operation=add result=x a=x b=X_BYTES
  scalar operation=add result=y a=y b=Y_BYTES
  scalar operation=add result=tile a=tile b=1
  branch condition=less a=tile b=TILES distance=next_tile
  end
