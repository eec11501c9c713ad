# DomainNet at 150/195/0: the target has only the first 150 classes.
extends: domainnet-open-set.yaml
name: domainnet-partial
source_only: [hot_dog, hot_tub, hourglass, house, house_plant, hurricane, ice_cream, jacket, jail, kangaroo, key,
              keyboard, knee, knife, ladder, lantern, laptop, leaf, leg, light_bulb, lighter, lighthouse, lightning,
              line, lion, lipstick, lobster, lollipop, mailbox, map, marker, matches, megaphone, mermaid, microphone,
              microwave, monkey, moon, mosquito, motorbike, mountain, mouse, moustache, mouth, mug, mushroom, nail,
              necklace, nose, ocean, octagon, octopus, onion, oven, owl, paintbrush, paint_can, palm_tree, panda, pants,
              paper_clip, parachute, parrot, passport, peanut, pear, peas, pencil, penguin, piano, pickup_truck,
              picture_frame, pig, pillow, pineapple, pizza, pliers, police_car, pond, pool, popsicle, postcard, potato,
              power_outlet, purse, rabbit, raccoon, radio, rain, rainbow, rake, remote_control, rhinoceros, rifle,
              river, roller_coaster, rollerskates, sailboat, sandwich, saw, saxophone, school_bus, scissors, scorpion,
              screwdriver, sea_turtle, see_saw, shark, sheep, shoe, shorts, shovel, sink, skateboard, skull, skyscraper,
              sleeping_bag, smiley_face, snail, snake, snorkel, snowflake, snowman, soccer_ball, sock, speedboat,
              spider, spoon, spreadsheet, square, squiggle, squirrel, stairs, star, steak, stereo, stethoscope,
              stitches, stop_sign, stove, strawberry, streetlight, string_bean, submarine, suitcase, sun, swan, sweater,
              swing_set, sword, syringe, table, teapot, teddy-bear, telephone, television, tennis_racquet, tent,
              The_Eiffel_Tower, The_Great_Wall_of_China, The_Mona_Lisa, tiger, toaster, toe, toilet, tooth, toothbrush,
              toothpaste, tornado, tractor, traffic_light, train, tree, triangle, trombone, truck, trumpet, t-shirt,
              umbrella, underwear, van, vase, violin, washing_machine, watermelon, waterslide, whale, wheel, windmill,
              wine_bottle, wine_glass, wristwatch, yoga, zebra, zigzag]
unknown: []
